// Messages between a worker and a keeper, over a stream socket.
#pragma once

#include <google/protobuf/message_lite.h>

#include <string>
#include <utility>

#include "common/os/fd.h"

namespace seedbed {

// Never blocks, so neither end can hang the other. Not thread-safe.
class KeeperChannel {
 public:
  // What is sent before there is a socket waits for it.
  KeeperChannel() = default;
  explicit KeeperChannel(Fd socket) : socket_(std::move(socket)) {}
  void Attach(Fd socket);
  Fd Detach() { return std::move(socket_); }

  // Negative if there is no socket.
  int fd() const { return socket_.get(); }

  void Send(const google::protobuf::MessageLite& message);
  // While this is true, call Flush when the socket is writable.
  bool backlogged() const { return !outgoing_.empty(); }
  void Flush();

  // Takes in what has arrived. False once the other end has closed; Next may still have more.
  bool Receive();
  // False if no whole message is left.
  bool Next(google::protobuf::MessageLite* message);

 private:
  Fd socket_;
  std::string incoming_;
  std::string outgoing_;
};

}  // namespace seedbed
