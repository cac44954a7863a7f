#include "sources/ducklake/sql/postgres.h"

#include <dlfcn.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <future>
#include <memory>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/hex.h"
#include "base/parse_number.h"
#include "runtime/operation.h"
#include "sources/ducklake/sql/rows.h"

namespace skipstone::sql {
namespace {

constexpr Oid kBooleanOid = 16;
constexpr Oid kByteaOid = 17;

// A server's own settings could otherwise change the text in which values arrive. All are LOCAL,
// since a pooler gives the server's session to another client after each transaction.
constexpr const char* kSettings =
    "SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'; SET LOCAL IntervalStyle = postgres; "
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; "
    "SET LOCAL client_min_messages = error";

struct Libpq {
  void* library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define SKIPSTONE_PQ(name)   \
  decltype(&PQ##name) name = \
      library ? reinterpret_cast<decltype(&PQ##name)>(dlsym(library, "PQ" #name)) : nullptr
  SKIPSTONE_PQ(clear);
  SKIPSTONE_PQ(connectdbParams);
  SKIPSTONE_PQ(conninfoFree);
  SKIPSTONE_PQ(conninfoParse);
  SKIPSTONE_PQ(consumeInput);
  SKIPSTONE_PQ(errorMessage);
  SKIPSTONE_PQ(finish);
  SKIPSTONE_PQ(fname);
  SKIPSTONE_PQ(ftype);
  SKIPSTONE_PQ(getisnull);
  SKIPSTONE_PQ(getlength);
  SKIPSTONE_PQ(getResult);
  SKIPSTONE_PQ(getvalue);
  SKIPSTONE_PQ(isBusy);
  SKIPSTONE_PQ(nfields);
  SKIPSTONE_PQ(ntuples);
  SKIPSTONE_PQ(resultStatus);
  SKIPSTONE_PQ(sendQuery);
  SKIPSTONE_PQ(sendQueryParams);
  SKIPSTONE_PQ(socket);
  SKIPSTONE_PQ(status);
  SKIPSTONE_PQ(transactionStatus);
#undef SKIPSTONE_PQ
  // NOLINTEND(bugprone-macro-parentheses)
};

Result<const Libpq*> LoadLibpq() {
  static const Libpq pq;
  if (pq.library != nullptr) return &pq;
  return Error(ErrorKind::kCatalog,
               "a PostgreSQL catalog needs the library libpq.so.5; install libpq5 (Debian) or "
               "libpq (Fedora)");
}

std::string QuoteSetting(std::string_view value) {
  if (!value.empty() && value.find_first_of(" \t\n\r\f\v'\\") == std::string_view::npos) {
    return std::string(value);
  }
  std::string quoted = "'";
  for (const char c : value) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

// libpq tries a list of hosts with a timeout for each only in the call that blocks. So a thread
// makes that call, and closes the connection if the caller has given up meanwhile.
Result<PGconn*> ConnectInterruptibly(const Libpq& pq, const std::string& dsn) {
  using Connection = std::unique_ptr<PGconn, decltype(pq.finish)>;
  std::packaged_task<Connection()> connect([&pq, dsn] {
    // Later settings win, and `dbname` expands to all of the user's.
    const std::array<const char*, 5> keys = {"connect_timeout", "fallback_application_name",
                                             "dbname", "client_encoding", nullptr};
    const std::array<const char*, 5> values = {"10", "skipstone", dsn.c_str(), "UTF8", nullptr};
    return Connection(pq.connectdbParams(keys.data(), values.data(), 1), pq.finish);
  });
  std::future<Connection> connected = connect.get_future();
  return CatchExceptions([&]() -> Result<PGconn*> {
    std::thread(std::move(connect)).detach();
    while (connected.wait_for(Operation::kPollInterval) != std::future_status::ready) {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    }
    return connected.get().release();
  });
}

class PostgresConnection final : public SqlConnection {
 public:
  explicit PostgresConnection(const Libpq& pq) : pq_(pq) {}
  ~PostgresConnection() override {
    // A pooler throws away the session of a client that leaves inside a transaction.
    const PGTransactionStatusType state = pq_.transactionStatus(connection_);
    if (state == PQTRANS_INTRANS || state == PQTRANS_INERROR) {
      std::ignore = Await(pq_.sendQuery(connection_, "ROLLBACK"), /*interruptible=*/true);
    }
    pq_.finish(connection_);
  }

  Status Open(const std::string& dsn, const std::string& begin) {
    ARROW_ASSIGN_OR_RAISE(connection_, ConnectInterruptibly(pq_, dsn));
    if (pq_.status(connection_) != CONNECTION_OK) return LastError();
    const std::string statements = Concat(begin, "; ", kSettings);
    return Await(pq_.sendQuery(connection_, statements.c_str()), /*interruptible=*/true).status();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                  std::span<const SqlValue> params,
                                                  std::span<const SqlType> types) override {
    std::vector<std::string> digits(params.size());
    std::vector<const char*> values(params.size());
    for (size_t i = 0; i < params.size(); ++i) {
      if (const auto* integer = std::get_if<int64_t>(&params[i])) {
        digits[i] = std::to_string(*integer);
        values[i] = digits[i].c_str();
      } else if (const auto* text = std::get_if<std::string>(&params[i])) {
        if (text->find('\0') != std::string::npos) {
          return Status::Invalid("PostgreSQL cannot hold text with a NUL character");
        }
        values[i] = text->c_str();
      }
    }
    const int sent =
        pq_.sendQueryParams(connection_, statement.c_str(), static_cast<int>(values.size()),
                            nullptr, values.data(), nullptr, nullptr, 0);
    // Only its answer tells whether a commit has happened.
    ARROW_ASSIGN_OR_RAISE(const Reply reply, Await(sent, /*interruptible=*/statement != "COMMIT"));
    return Collect(reply.get(), types);
  }

 private:
  using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  Status LastError() const {
    const std::string_view message = pq_.errorMessage(connection_);
    return Status::IOError(message.substr(0, message.find('\n')));
  }

  // The last reply to the statements that have been `sent`, or the first error.
  Result<Reply> Await(int sent, bool interruptible) const {
    if (sent == 0) return LastError();
    Reply last(nullptr, pq_.clear);
    Status failure;
    for (;;) {
      while (pq_.isBusy(connection_) != 0) {
        pollfd socket = {.fd = pq_.socket(connection_), .events = POLLIN, .revents = 0};
        if (poll(&socket, 1, Operation::kPollInterval.count()) <= 0 && interruptible) {
          ARROW_RETURN_NOT_OK(runtime::PollThisThread());
        }
        if (pq_.consumeInput(connection_) == 0) return failure.ok() ? LastError() : failure;
      }
      Reply reply(pq_.getResult(connection_), pq_.clear);
      if (!reply) break;
      const ExecStatusType status = pq_.resultStatus(reply.get());
      if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) failure &= LastError();
      last = std::move(reply);
    }
    ARROW_RETURN_NOT_OK(failure);
    return last;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Collect(const PGresult* reply,
                                                      std::span<const SqlType> types) const {
    const int columns = static_cast<int>(types.size());
    if (pq_.nfields(reply) < columns) return Status::Invalid("a query gave too few columns");
    std::vector<Oid> stored(columns);
    for (int column = 0; column < columns; ++column) stored[column] = pq_.ftype(reply, column);
    SqlRowsBuilder out(types);
    const int rows = pq_.ntuples(reply);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const std::string_view text(pq_.getvalue(reply, row, column),
                                    pq_.getlength(reply, row, column));
        if (text.empty() && pq_.getisnull(reply, row, column) != 0) {
          out.AddNull(column, row);
        } else if (!AddCell(text, stored[column], types[column], column, out)) {
          return Status::Invalid("the column ", pq_.fname(reply, column),
                                 " holds a value of an unexpected type");
        }
      }
    }
    return out.Finish(rows);
  }

  static bool AddCell(std::string_view text, Oid stored, SqlType type, int column,
                      SqlRowsBuilder& out) {
    if (stored == kBooleanOid) text = text == "t" ? "1" : "0";
    if (type == SqlType::kInteger) {
      const auto value = ParseNumber<int64_t>(text);
      out.AddInt(column, value.value_or(0));
      return value.has_value();
    }
    if (stored != kByteaOid) {
      out.AddText(column, text);
      return true;
    }
    std::string bytes;
    const bool valid = text.starts_with("\\x") && AppendHex(text.substr(2), bytes);
    out.AddText(column, bytes);
    return valid;
  }

  const Libpq& pq_;
  PGconn* connection_ = nullptr;
};

}  // namespace

Result<std::string> WithoutSecrets(const std::string& dsn) {
  ARROW_ASSIGN_OR_RAISE(const Libpq* pq, LoadLibpq());
  const Status malformed = Error(
      ErrorKind::kArgument,
      "the PostgreSQL connection string is malformed; write it as 'host=HOST dbname=NAME "
      "user=USER', quoting values with spaces, or as a postgresql:// URI with percent-encoded "
      "parts");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      pq->conninfoParse(dsn.c_str(), nullptr), pq->conninfoFree);
  if (!options) return malformed;
  const bool is_uri = dsn.starts_with("postgres://") || dsn.starts_with("postgresql://");
  std::string shown;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    if (option->val == nullptr || option->dispchar[0] == '*' || key.ends_with("_key")) continue;
    // A bare @ or / in a URI's password makes the rest of it look like a host or a database.
    const std::string_view value = option->val;
    if (is_uri && key != "user" && value.find('@') != std::string_view::npos) return malformed;
    shown += Concat(shown.empty() ? "" : " ", key, "=", QuoteSetting(value));
  }
  return shown;
}

Result<std::unique_ptr<SqlConnection>> ConnectPostgres(const std::string& dsn,
                                                       const std::string& begin) {
  ARROW_ASSIGN_OR_RAISE(const Libpq* pq, LoadLibpq());
  auto connection = std::make_unique<PostgresConnection>(*pq);
  ARROW_RETURN_NOT_OK(connection->Open(dsn, begin));
  return connection;
}

}  // namespace skipstone::sql
