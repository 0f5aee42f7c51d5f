"""Makes one commit to a data set repository with the official Hub client, in the user's Python.

Standard input is a JSON object that describes the commit, and the last line of output is one that
says where it went. On failure, the last line of standard error is shown to the user.
"""

import json
import os
import select
import sys
import threading
from typing import Any


def exit_with_seedbed() -> None:
    """Ctrl-C reaches seedbed alone. Its end closes the pipe that is standard output."""
    closed = select.poll()
    closed.register(sys.stdout, select.POLLERR)
    closed.poll()
    os._exit(1)


def find_pull_request(api: Any, repo: str, title: str) -> Any:
    """The user's open one with that title, or None.

    The Hub is asked because an earlier try may have opened it and never heard the reply.
    """
    own = api.get_repo_discussions(
        repo,
        repo_type="dataset",
        author=api.whoami()["name"],
        discussion_type="pull_request",
        discussion_status="open",
    )
    return next((request for request in own if request.title == title), None)


def upload(commit: "dict[str, Any]") -> "dict[str, Any]":
    from huggingface_hub import CommitOperationAdd, HfApi

    operations = [
        CommitOperationAdd(file["path"], file["source"] or file["text"].encode())
        for file in commit["files"]
    ]
    api = HfApi()
    api.create_repo(commit["repo"], repo_type="dataset", private=commit["private"], exist_ok=True)
    earlier = None
    if commit["pull_request"]:
        earlier = find_pull_request(api, commit["repo"], commit["message"])
    made = api.create_commit(
        commit["repo"],
        operations,
        repo_type="dataset",
        commit_message=commit["message"],
        revision=earlier.git_reference if earlier else None,
        create_pr=commit["pull_request"] and not earlier,
    )
    url = earlier.url if earlier else made.pr_url
    return {"commit_url": made.commit_url, "pull_request_url": url}


def explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "huggingface_hub":
        return f"{sys.executable} has no huggingface_hub; install it, or pass --python"
    text = " ".join(f"{type(error).__name__}: {error}".split())
    if getattr(getattr(error, "response", None), "status_code", None) in (401, 403):
        return f"the token was refused; set HF_TOKEN to one that may write there ({text})"
    return text


if __name__ == "__main__":
    threading.Thread(target=exit_with_seedbed, daemon=True).start()
    try:
        print(json.dumps(upload(json.load(sys.stdin.buffer))))
    except Exception as error:
        sys.exit("\n" + explain(error))
