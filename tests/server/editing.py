"""The page's calls, without a browser."""


class Document:
    def __init__(self, client, id):
        self.client, self.id, self.path = client, id, f"/editor/documents/{id}"

    @classmethod
    def of(cls, client, *lines, name="a.txt", memory=1):
        sent = {"files": {"file": (name, "\n".join(lines))}, "data": {"memory": memory}}
        sent["data"]["again"] = True
        return cls(client, client.data("POST", "/editor/documents", **sent)["id"])

    def confirm(self, index, target, **fields):
        sent = {"target": target} | fields
        return self.client.data("PUT", f"{self.path}/segments/{index}", json=sent)

    def refusal(self, index, target, **fields):
        sent = {"target": target} | fields
        return self.client.error("PUT", f"{self.path}/segments/{index}", json=sent)

    def segments(self, field="target"):
        return [segment[field] for segment in self.client.data("GET", self.path)["segments"]]

    def changes(self, since):
        return self.client.data("GET", f"{self.path}/changes", params={"since": since})

    def file(self):
        return self.client.get(f"{self.path}/file").content.decode()


def history(client, part="edits", memory=1):
    return client.data("GET", "/editor/history", params={"memory": memory})[part]


def targets(client, part="edits", memory=1):
    return [row["target"] for row in history(client, part, memory)]


def undo(client, target, memory=1):
    """Presses Undo on the newest row with this text."""
    return _press(client, "undo", history(client, "edits", memory), target, memory)["withdrawn"]


def restore(client, target, memory=1):
    _press(client, "restore", history(client, "undone", memory), target, memory)


def _press(client, route, rows, target, memory):
    id = next(row["id"] for row in rows if row["target"] == target)
    sent = {"id": id, "target": target, "memory": memory}
    return client.data("POST", f"/editor/{route}", json=sent)
