// The only file that includes Beast, which is slow to compile.
#include "coordinator/http/server.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "common/base/status.h"

namespace seedbed::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using boost::system::error_code;
using tcp = asio::ip::tcp;

// One more connection closes the one that has been quiet for longest.
constexpr size_t kMaxConnections = 512;
constexpr uint32_t kMaxHeaderBytes = 32 << 10;
constexpr uint32_t kMaxBodyBytes = 4 << 10;
// For a client to send a whole request, or take a whole response.
constexpr int64_t kClientTimeoutMs = 60'000;
// For the handler to reply, after which the client gets 504.
constexpr int64_t kReplyTimeoutMs = 10'000;
constexpr int64_t kStreamPollMs = 250;
constexpr int64_t kAcceptRetryMs = 100;

constexpr char kCommonHeaders[] =
    "Cache-Control: no-store\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\n";

// A socket, with or without TLS. With one type for both, Beast is instantiated only once.
class Transport {
 public:
  using executor_type = tcp::socket::executor_type;
  using Done = std::function<void(error_code, size_t)>;

  Transport(tcp::socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
    if (tls != nullptr) tls_.emplace(socket_, *tls);
  }

  void Handshake(const std::function<void(error_code)>& done) {
    tls_ ? tls_->async_handshake(asio::ssl::stream_base::server, done) : done({});
  }
  void Write(const std::array<asio::const_buffer, 2>& parts, const Done& done) {
    tls_ ? asio::async_write(*tls_, parts, done) : asio::async_write(socket_, parts, done);
  }
  void Read(asio::mutable_buffer into, const Done& done) {
    tls_ ? tls_->async_read_some(into, done) : socket_.async_read_some(into, done);
  }
  tcp::socket& socket() { return socket_; }

  // Asio's AsyncReadStream, whose handlers cannot be copied.
  executor_type get_executor() { return socket_.get_executor(); }
  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    Read(*asio::buffer_sequence_begin(buffers),
         [held = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
             error_code error, size_t count) { (*held)(error, count); });
  }

 private:
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

// The way to the server's thread, for replies that may come after the server has gone.
struct Mailbox {
  std::mutex mutex;
  asio::io_context* io = nullptr;
};

class Connection;

// What the connections of one server share.
struct Lobby {
  const Handler handler;
  const std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  // The quietest first.
  std::list<Connection*> open;
};

// Lives while an operation of its own is under way.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, asio::ssl::context* tls, Lobby& lobby)
      : lobby_(lobby),
        transport_(std::move(socket), tls),
        timer_(transport_.get_executor()),
        place_(lobby.open.insert(lobby.open.end(), this)) {}
  ~Connection() {
    if (!closed_) lobby_.open.erase(place_);
  }

  void Start() {
    CloseUnlessPrompt();
    transport_.Handshake([self = shared_from_this()](error_code error) {
      error ? self->Close() : self->ReadRequest();
    });
  }

  void Close() {
    if (std::exchange(closed_, true)) return;
    lobby_.open.erase(place_);
    error_code ignored;
    transport_.socket().close(ignored);  // NOLINT(*-return-value)
    timer_.cancel();
  }

 private:
  // Replaces what was to happen later.
  void After(int64_t ms, std::function<void()> action) {
    if (closed_) return;
    lobby_.open.splice(lobby_.open.end(), lobby_.open, place_);
    timer_.expires_after(std::chrono::milliseconds(ms));
    timer_.async_wait(
        [self = shared_from_this(), turn = ++turn_, action = std::move(action)](error_code) {
          if (turn == self->turn_ && !self->closed_) action();
        });
  }

  void CloseUnlessPrompt() {
    After(kClientTimeoutMs, [this] { Close(); });
  }

  void ReadRequest() {
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    parser_->body_limit(kMaxBodyBytes);
    CloseUnlessPrompt();
    wire::async_read(transport_, buffer_, *parser_,
                     [self = shared_from_this()](error_code error, size_t) {
                       error ? self->Refuse(error) : self->Dispatch();
                     });
  }

  void Refuse(error_code error) {
    if (error.category() != make_error_code(wire::error::bad_target).category() ||
        error == wire::error::end_of_stream || error == wire::error::partial_message) {
      return Close();
    }
    keep_alive_ = head_only_ = false;
    if (error == wire::error::header_limit || error == wire::error::buffer_overflow) {
      Send(ErrorResponse(431, absl::StrCat("headers exceed ", kMaxHeaderBytes, " bytes")));
    } else if (error == wire::error::body_limit) {
      Send(ErrorResponse(413, absl::StrCat("the body exceeds ", kMaxBodyBytes, " bytes")));
    } else {
      Send(ErrorResponse(400, "this is not HTTP/1.1: " + error.message()));
    }
  }

  void Dispatch() {
    const wire::request<wire::string_body>& message = parser_->get();
    keep_alive_ = message.keep_alive() && message.version() >= 11;
    head_only_ = message.method() == wire::verb::head;
    const Request request = {.method = head_only_ ? "GET" : std::string(message.method_string()),
                             .target = std::string(message.target()),
                             .authorization = std::string(message[wire::field::authorization]),
                             .body = message.body()};
    After(kReplyTimeoutMs, [this] {
      Send(ErrorResponse(504,
                         "the run's files were not read in time; its file system may be "
                         "slow or hung, so try again"));
    });
    lobby_.handler(request, [mailbox = lobby_.mailbox, weak = weak_from_this(),
                             turn = turn_](Response response) {
      const std::lock_guard lock(mailbox->mutex);
      if (mailbox->io == nullptr) return;
      asio::post(*mailbox->io, [weak, turn, response = std::move(response)] {
        const std::shared_ptr<Connection> self = weak.lock();
        if (self != nullptr && self->turn_ == turn && !self->closed_) self->Send(response);
      });
    });
  }

  void Send(Response response) {
    response_ = std::move(response);
    const int status = response_.status;
    if (response_.stream) keep_alive_ = false;
    text_ = absl::StrCat("HTTP/1.1 ", status, " ",
                         std::string(wire::obsolete_reason(wire::int_to_status(status))),
                         "\r\nContent-Type: ", response_.content_type, "\r\n", kCommonHeaders,
                         status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
                         status == 405 ? "Allow: GET, HEAD\r\n" : "",
                         response_.stream ? "X-Accel-Buffering: no\r\n" : "",
                         keep_alive_ ? "" : "Connection: close\r\n");
    if (response_.body) absl::StrAppend(&text_, "Content-Length: ", response_.body->size(), "\r\n");
    text_ += "\r\n";
    if (head_only_) response_ = {};
    Write();
  }

  void Write() {
    CloseUnlessPrompt();
    const asio::const_buffer body =
        response_.body ? asio::buffer(*response_.body) : asio::const_buffer();
    transport_.Write({asio::buffer(text_), body},
                     [self = shared_from_this()](error_code error, size_t) {
                       error ? self->Close() : self->Written();
                     });
  }

  void Written() {
    response_.body = nullptr;
    if (response_.stream) return PollStream();
    if (keep_alive_) return ReadRequest();
    error_code ignored;
    transport_.socket().shutdown(tcp::socket::shutdown_send, ignored);  // NOLINT(*-return-value)
    Drain();
  }

  void PollStream() {
    text_ = response_.stream();
    if (text_.empty()) return After(kStreamPollMs, [this] { PollStream(); });
    Write();
  }

  // Closing with input unread would reset the connection, and the client might lose the response.
  void Drain() {
    text_.resize(4096);
    transport_.socket().async_read_some(
        asio::buffer(text_), Transport::Done([self = shared_from_this()](error_code error, size_t) {
          error ? self->Close() : self->Drain();
        }));
  }

  Lobby& lobby_;
  Transport transport_;
  asio::steady_timer timer_;
  const std::list<Connection*>::iterator place_;
  // Rises with each wait, so that what answers an earlier one is ignored.
  uint64_t turn_ = 0;
  bool closed_ = false;

  boost::beast::flat_buffer buffer_{kMaxHeaderBytes + kMaxBodyBytes};
  std::optional<wire::request_parser<wire::string_body>> parser_;
  bool keep_alive_ = false;
  bool head_only_ = false;
  Response response_;
  // The header, or the part of a stream, that is being written.
  std::string text_;
};

class BeastServer : public Server {
 public:
  explicit BeastServer(Handler handler) : lobby_{std::move(handler)} { lobby_.mailbox->io = &io_; }

  ~BeastServer() override {
    {
      const std::lock_guard lock(lobby_.mailbox->mutex);
      lobby_.mailbox->io = nullptr;
    }
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  // Throws, as Asio does.
  void Listen(const ServerOptions& options) {
    if (!options.certificate.empty()) {
      tls_.emplace(asio::ssl::context::tls_server);
      SSL_CTX_set_min_proto_version(tls_->native_handle(), TLS1_2_VERSION);
      tls_->use_certificate_chain(asio::buffer(options.certificate));
      tls_->use_private_key(asio::buffer(options.private_key), asio::ssl::context::pem);
    }
    const tcp::endpoint endpoint =
        *tcp::resolver(io_)
             .resolve(options.endpoint.host, absl::StrCat(options.endpoint.port),
                      tcp::resolver::numeric_service)
             .begin();
    acceptor_ = tcp::acceptor(io_, endpoint, /*reuse_addr=*/true);
    port_ = acceptor_.local_endpoint().port();
    Accept();
    thread_ = std::thread([this] { io_.run(); });
  }

  int port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {  // Out of descriptors, most likely.
        retry_.expires_after(std::chrono::milliseconds(kAcceptRetryMs));
        return retry_.async_wait([this](error_code) { Accept(); });
      }
      if (lobby_.open.size() >= kMaxConnections) lobby_.open.front()->Close();
      socket.set_option(tcp::no_delay(true), error);  // NOLINT(*-return-value)
      std::make_shared<Connection>(std::move(socket), tls_ ? &*tls_ : nullptr, lobby_)->Start();
      Accept();
    });
  }

  // The connections that end with `io_` use these two.
  Lobby lobby_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer retry_{io_};
  int port_ = 0;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      Handler handler) {
  try {
    auto server = std::make_unique<BeastServer>(std::move(handler));
    server->Listen(options);
    return server;
  } catch (const boost::system::system_error& error) {
    return Invalid("cannot serve HTTP on ", options.endpoint.ToString(), ": ",
                   error.code().message());
  }
}

}  // namespace seedbed::http
