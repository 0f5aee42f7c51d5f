"""The routes of the Hugging Face Hub that an upload takes, on loopback.

It prints its URL, accepts only the token `good`, and keeps what it is sent under hub/: the last
request to create a repository as created.json, files under main/ or pr/, and where each commit went
in `commits`. A pull request stays open until its file in pulls/, which holds its title, is removed.
"""

import base64
import itertools
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

ROOT = Path("hub")
API = "/api/datasets/lab/results"
NUMBERS = itertools.count(3)


def keep(path, content):
    (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
    (ROOT / path).write_bytes(content)


def commit(body, repo_url, revision, opens_request):
    reply = {"commitUrl": f"{repo_url}/commit/{'a' * 40}", "commitOid": "a" * 40}
    for line in map(json.loads, body.splitlines()):
        if line["key"] == "header" and opens_request:
            number = next(NUMBERS)
            keep(f"pulls/{number}", line["value"]["summary"].encode())
            revision = f"refs/pr/{number}"
            reply["pullRequestUrl"] = f"{repo_url}/discussions/{number}"
        elif line["key"] == "file":
            path = Path("main" if revision == "main" else "pr", line["value"]["path"])
            keep(path, base64.b64decode(line["value"]["content"]))
    with open(ROOT / "commits", "a") as commits:
        commits.write(revision + "\n")
    return reply


def open_requests():
    found = [
        {
            "title": path.read_text(),
            "num": int(path.name),
            "createdAt": "2026-01-02T03:04:05.000Z",
            "status": "open",
            "repo": {"name": "lab/results", "type": "dataset"},
            "isPullRequest": True,
        }
        for path in ROOT.glob("pulls/*")
    ]
    return {"count": len(found), "start": 0, "discussions": found}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/api/whoami-v2":
            self.reply(200, {"name": "me"})
        elif url.path == f"{API}/discussions" and parse_qs(url.query).get("author") == ["me"]:
            self.reply(200, open_requests())
        else:
            self.reply(404, {"error": "not found"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        url = urlsplit(self.path)
        repo_url = f"http://{self.headers['Host']}/datasets/lab/results"
        if self.headers["Authorization"] != "Bearer good":
            self.reply(401, {"error": "Invalid credentials in Authorization header"})
        elif url.path == "/api/repos/create":
            existed = (ROOT / "created.json").exists()
            keep("created.json", body)
            self.reply(409 if existed else 200, {"url": repo_url})
        elif url.path == "/api/validate-yaml":
            self.reply(200, {})
        elif url.path.startswith(f"{API}/preupload/"):
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            files = [{"path": file["path"], **mode} for file in json.loads(body)["files"]]
            self.reply(200, {"files": files})
        elif url.path.startswith(f"{API}/commit/"):
            revision = unquote(url.path.rpartition("/")[2])
            self.reply(200, commit(body, repo_url, revision, url.query == "create_pr=1"))
        else:
            self.do_GET()

    def reply(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
