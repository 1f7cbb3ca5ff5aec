"""The routes under /api/v2/, and the lab's own under /lab/."""

from __future__ import annotations

import json
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit

from lab.awx import credentials, surveys
from lab.awx.controller import FIELDS, LINKS, Awx, Json
from lab.awx.errors import Refusal
from lab.serving import Incoming, LoopbackServer, Reply

_PRODUCT = {"X-API-Product-Name": "AWX", "X-API-Product-Version": "24.6.1"}
_UNIFIED = ("job_templates", "workflow_job_templates", "projects", "inventory_sources")
_HIDDEN = {"table", "survey_spec", "playbooks", "content", *(name for names in LINKS.values() for name in names)}


def _not_found() -> Refusal:
    return Refusal("detail", "Not found.", 404)


def _url(record: Json) -> str:
    return f"/api/v2/{record['table']}/{record['id']}/"


class Server(LoopbackServer):
    def __init__(self, awx: Awx) -> None:
        super().__init__()
        self.awx = awx

    def answer(self, incoming: Incoming) -> Reply:
        route = self._control if incoming.target.startswith("/lab/") else self._route
        try:
            with self.awx.lock:
                status, body = route(incoming)
        except Refusal as refusal:
            status, body = refusal.status, refusal.body
        text = b"" if body is None else json.dumps(body).encode()
        return Reply(status, HTTPStatus(status).phrase, text, headers=_PRODUCT)

    def _control(self, incoming: Incoming) -> tuple[int, Json | None]:
        """For tests in another process. It is no part of AWX."""
        match incoming.method, incoming.target:
            case "GET", "/lab/state":
                return 200, {table: self.awx.find(table) for table in FIELDS}
            case "POST", "/lab/quit":
                self.asked_to_quit.set()
                return 200, {}
        raise _not_found()

    def _route(self, incoming: Incoming) -> tuple[int, Json | None]:
        if incoming.headers.get("Authorization") != f"Bearer {self.awx.token}":
            raise Refusal("detail", "Authentication credentials were not provided.", 401)
        target = urlsplit(incoming.target)
        given = json.loads(incoming.body or "{}")
        match incoming.method, *target.path.removeprefix("/api/v2/").rstrip("/").split("/"):
            case "GET", table if table in FIELDS or table == "unified_job_templates":
                return 200, self._search(table, dict(parse_qsl(target.query)))
            case "POST", table if table in FIELDS:
                return 201, self._create(table, given)
            case "GET", table, id:
                return 200, self._shown(self._record(table, id))
            case "PATCH", table, id:
                return 200, self._shown(self.awx.update(self._record(table, id), given))
            case "GET", table, id, part:
                return 200, self._read_part(self._record(table, id), part)
            case "POST", table, id, part:
                return self._write_part(self._record(table, id), part, given)
        raise _not_found()

    def _record(self, table: str, id: str) -> Json:
        if found := self.awx.find(table, id=int(id)):
            return found[0]
        raise _not_found()

    def _search(self, table: str, query: dict[str, str]) -> Json:
        records = [one for name in (_UNIFIED if table not in FIELDS else [table]) for one in self.awx.find(name)]
        return self._page([one for one in records if all(str(one.get(key)) == text for key, text in query.items())])

    def _create(self, table: str, given: Json) -> Json:
        record = self.awx.create(table, given)
        if table != "projects":
            return self._shown(record)
        update = self.awx.fetch(record)
        return self._shown(record) | {"summary_fields": {"current_update": {"id": update["id"]}}}

    def _read_part(self, record: Json, part: str) -> Json:
        if part == "survey_spec" and "survey_enabled" in record:
            return record["survey_spec"]
        if part in LINKS.get(record["table"], ()):
            return self._page([self.awx.records[id] for id in record[part]])
        raise _not_found()

    def _write_part(self, record: Json, part: str, given: Json) -> tuple[int, Json | None]:
        match record["table"], part:
            case "job_templates" | "workflow_job_templates", "survey_spec":
                surveys.check_survey(given)
                record["survey_spec"] = given
                return 200, None
            case "projects", "update":
                return 202, self._shown(self.awx.fetch(record))
            case "inventory_sources", "update":
                update = self.awx.create("inventory_updates", {"inventory_source": record["id"]})
                update["status"] = "pending"
                return 202, self._shown(update)
            case "workflow_job_template_nodes", "create_approval_template":
                approval = self.awx.create("workflow_approval_templates", given)
                record["unified_job_template"] = approval["id"]
                return 201, self._shown(approval)
            case table, _ if part in LINKS.get(table, ()):
                if given.get("disassociate"):
                    record[part].remove(given["id"])
                else:
                    self.awx.link(record, part, given["id"])
                return 204, None
        raise _not_found()

    def _page(self, records: list[Json]) -> Json:
        return {"count": len(records), "next": None, "results": [self._shown(record) for record in records]}

    def _shown(self, record: Json) -> Json:
        url = _url(record)
        shown = {key: value for key, value in record.items() if key not in _HIDDEN}
        related = {"survey_spec": f"{url}survey_spec/", "update": f"{url}update/"}
        if record.get("unified_job_template"):
            related["unified_job_template"] = _url(self.awx.records[record["unified_job_template"]])
        if record["table"] == "credentials":
            shown["inputs"] = credentials.concealed(self.awx.type_of(record["id"]), record["inputs"])
        type_ = "inventory" if record["table"] == "inventories" else record["table"].removesuffix("s")
        return shown | {"type": type_, "url": url, "related": related, "summary_fields": {}}
