#include "io/request.h"
#include "io/s3.h"
#include "runtime/runtime.h"
#include "skipstone/context.h"

namespace skipstone {

void Shutdown() {
  runtime::StopAllWork();
  io::AwaitAllRequests();
  io::StopS3();
}

}  // namespace skipstone
