"""Makes botocore remember what it would work out again for every client, which is most of a short test's time."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from botocore import client, hooks, session


def remember(owner: type, method: str, key: Callable[..., Hashable], fresh: Callable[[Any], Any] = lambda x: x) -> None:
    """`key` takes the arguments after `self`, and names all that the result depends on. `fresh` copies a result."""
    work, known = getattr(owner, method), {}

    def remembered(self: Any, *arguments: Any) -> Any:
        if (name := key(*arguments)) not in known:
            known[name] = work(self, *arguments)
        return fresh(known[name])

    setattr(owner, method, remembered)


session.create_loader = cache(session.create_loader)
remember(client.ClientCreator, "_create_methods", lambda model: model.service_name, dict)
remember(hooks.EventAliaser, "_alias_event_name", lambda event: event)
remember(hooks.BaseEventHooks, "_verify_accept_kwargs", lambda handler: getattr(handler, "__code__", handler))
