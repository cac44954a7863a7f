#include "format/parquet/aes_gcm.h"

#include <parquet/exception.h>
#include <parquet/platform.h>
#include <parquet/types.h>

#include <memory>

// libparquet exports this class, but installs no header for it. Only its own code makes one, so its
// members need not be known. The build accepts one major version of Arrow, whose ABI is fixed.
namespace parquet::encryption {
class PARQUET_EXPORT AesDecryptor {
 public:
  static std::unique_ptr<AesDecryptor> Make(ParquetCipher::type cipher, int32_t key_length,
                                            bool metadata);
  ~AesDecryptor();

  int32_t Decrypt(std::span<const uint8_t> ciphertext, std::span<const uint8_t> key,
                  std::span<const uint8_t> aad, std::span<uint8_t> plaintext);
};
}  // namespace parquet::encryption

namespace skipstone::parquet {

Status DecryptModule(std::span<const uint8_t> module, std::string_view key, uint8_t* out) {
  using ::parquet::encryption::AesDecryptor;
  return CatchExceptions([&]() -> Status {
    // Sized deletion would pass the size of the declaration above.
    const auto free = [](AesDecryptor* made) {
      made->~AesDecryptor();
      ::operator delete(made);
    };
    const std::unique_ptr<AesDecryptor, decltype(free)> decryptor(
        AesDecryptor::Make(::parquet::ParquetCipher::AES_GCM_V1, static_cast<int32_t>(key.size()),
                           /*metadata=*/true)
            .release());
    try {
      decryptor->Decrypt(module, {reinterpret_cast<const uint8_t*>(key.data()), key.size()}, {},
                         {out, module.size() - kModuleOverhead});
    } catch (const ::parquet::ParquetException&) {
      return Corrupt("it cannot be decrypted: its key is wrong, or it was changed");
    }
    return Status::OK();
  });
}

}  // namespace skipstone::parquet
