"""A Batch API on loopback. Each line gets the reply that the scripted server would give to it."""

import json
from collections import Counter
from dataclasses import dataclass, field

from aiohttp import web

from scripted import Server, error


@dataclass
class BatchServer:
    """`step(name)` is called at each step of a request, and may give a response in its place.

    `fate(lines)` may give a batch's status and how many of its lines are run. A batch ends at its second poll.
    """

    chat: Server = field(default_factory=Server)
    url: str = ""
    step: object = lambda name: None
    fate: object = lambda lines: None
    is_paused: bool = False
    files: dict = field(default_factory=dict)
    batches: dict = field(default_factory=dict)
    submitted: list = field(default_factory=list)  # the lines of each batch
    live_calls: int = 0
    waves: int = 0

    @property
    def times_submitted(self):
        return Counter(line["custom_id"] for lines in self.submitted for line in lines)

    async def handle(self, request):
        match request.method, request.path.split("/")[2:]:
            case "POST", ["chat", "completions"]:
                self.live_calls += 1
                return await self.chat.handle(request)
            case "POST", ["files"]:
                name, work = "upload", self._upload(request)
            case "POST", ["batches"]:
                name, work = "create", self._create(request)
            case "GET", ["batches"]:
                name, work = "list", self._list(request.query.get("after"))
            case "GET", ["batches", id] if id in self.batches:
                name, work = "poll", self._poll(self.batches[id], request)
            case "GET", ["files", id, "content"] if id in self.files:
                name, work = "download", self._download(id)
            case _:
                return error(404, "not found")
        if (refusal := self.step(name)) is not None:
            work.close()
            return refusal
        response, lost = await work, self.step(f"after {name}")
        return response if lost is None else lost

    def _store(self, lines):
        self.files[id := f"file-{len(self.files)}"] = lines
        return id if lines else None

    async def _upload(self, request):
        form = await web.BaseRequest.post(request.clone(client_max_size=2**30))
        assert form["purpose"] == "batch" and form["file"].filename.endswith(".jsonl")
        with form["file"].file as file:
            return web.json_response({"id": self._store(list(map(json.loads, file))), "object": "file"})

    async def _create(self, request):
        asked = await request.json()
        lines = self.files[asked["input_file_id"]]
        assert (asked["endpoint"], asked["completion_window"]) == ("/v1/chat/completions", "24h")
        assert len({(line["method"], line["url"], line["body"]["model"]) for line in lines}) == 1
        assert len({line["custom_id"] for line in lines}) == len(lines)
        self.waves += all(batch["status"] not in ("validating", "in_progress") for batch in self.batches.values())
        self.submitted.append(lines)
        id = f"batch_{len(self.batches)}"
        self.batches[id] = asked | {"id": id, "status": "validating"}
        return web.json_response(self.batches[id])

    async def _list(self, after):
        """Newest first, and one to a page."""
        ids = list(reversed(self.batches))
        rest = ids[ids.index(after) + 1 :] if after else ids
        return web.json_response({"data": [self.batches[id] for id in rest[:1]], "has_more": len(rest) > 1})

    async def _poll(self, batch, request):
        if batch["status"] == "in_progress" and not self.is_paused:
            await self._carry_out(batch, self.files[batch["input_file_id"]], request)
        elif batch["status"] == "validating":
            batch["status"] = "in_progress"
        return web.json_response(batch)

    async def _carry_out(self, batch, lines, request):
        status, run = self.fate(lines) or ("completed", len(lines))
        if status not in ("completed", "expired", "cancelled"):
            batch.update(status="failed", errors={"data": [{"code": status, "message": f"failed with {status}"}]})
            return
        outputs, errors = [], []
        for line in reversed(lines[:run]):
            reply = await self.chat.answer(line["body"], request)
            response = {"status_code": reply.status, "request_id": "r", "body": json.loads(reply.body)}
            result = {"custom_id": line["custom_id"], "response": response, "error": None}
            (outputs if reply.status == 200 else errors).append(result)
        never_ran = {"response": None, "error": {"code": f"batch_{status}", "message": "It was not run in time."}}
        errors += [{"custom_id": line["custom_id"]} | never_ran for line in lines[run:]]
        batch.update(status=status, output_file_id=self._store(outputs), error_file_id=self._store(errors))

    async def _download(self, id):
        return web.Response(text="".join(json.dumps(line) + "\n" for line in self.files[id]))
