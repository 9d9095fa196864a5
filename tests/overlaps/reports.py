from compass.agent.files.changes import digest


def share(client, *files, repo="acme/api", **fields):
    """Sends changed paths as `compass-agent` does. A file is a path that is uncommitted, or the whole entry."""
    body = {
        "remotes": [{"host": "github.com", "repository": repo}],
        "worktree": digest(client.headers["Authorization"]),
        "files": [{"path": file} if isinstance(file, str) else file for file in files],
    }
    return client.put("me/changed-files", body | fields)


def committed(path, *commits):
    return {"path": path, "commits": [digest(commit) for commit in commits]}


def claim(client, ref="ENG-1", **fields):
    """Returns the reply's warning."""
    task = {"key": "a", "title": "Store", "primary_ref": ref, **fields}
    reply = client.send("PATCH", "boards/me", {"tasks": [task], "focus": task["key"]})
    return reply.raise_for_status().headers.get("Compass-Warning", "")


def listed(client, **query):
    """Each overlap as its two handles, and its ref or its paths."""
    return sorted((*row["agents"], row["ref"] or row["paths"]) for row in client.get("overlaps", **query)["results"])
