"""Surveys: which ones AWX stores, which answers it takes, and the variables that a launch ends up with."""

from __future__ import annotations

import json
from typing import Any

from lab.awx.errors import Refusal

Json = dict[str, Any]

_ANSWERS = {"text": str, "textarea": str, "multiplechoice": str, "multiselect": list, "integer": int, "float": float}
_SURVEY = {"name": str, "description": str, "spec": list}
_QUESTION = {"type": str, "question_name": str, "variable": str, "required": bool}


def check_survey(survey: Json) -> None:
    _require(survey, _SURVEY)
    if not survey["spec"]:
        raise Refusal("error", "'spec' doesn't contain any items.")
    for question in survey["spec"]:
        _check_question(question)
    if len({question["variable"] for question in survey["spec"]}) < len(survey["spec"]):
        raise Refusal("error", "'variable' duplicated in survey question")


def _require(given: Json, kinds: dict[str, type]) -> None:
    for key, kind in kinds.items():
        if not isinstance(given.get(key), kind):
            raise Refusal("error", f"'{key}' is missing, or is no {kind.__name__}")


def _check_question(question: Json) -> None:
    _require(question, _QUESTION)
    if question["type"] not in _ANSWERS:
        raise Refusal("error", f"'{question['type']}' is not one of the allowed question types.")
    _require(question, {key: int for key in ("min", "max") if key in question})
    if question["type"].startswith("multi") and "choices" not in question:
        raise Refusal("error", "Survey question must specify choices.")
    if question.get("default", "") != "" and not _fits(question, question["default"]):
        raise Refusal("error", f"Default value {question['default']} is no answer to its question.")


def _fits(question: Json, answer: Any) -> bool:
    if type(answer) is not _ANSWERS[question["type"]]:
        return False
    if question["type"].startswith("multi"):
        return all(one in question["choices"] for one in (answer if isinstance(answer, list) else [answer]))
    size = len(answer) if isinstance(answer, str) else answer
    return question.get("min", size) <= size <= question.get("max", size)


def _questions(template: Json) -> dict[str, Json]:
    return {one["variable"]: one for one in template["survey_spec"]["spec"]} if template["survey_enabled"] else {}


def accepted(template: Json, answers: Json) -> Json:
    """What is left of a launch's variables. AWX drops, without failing, those that it did not ask for."""
    questions = _questions(template)
    for name, question in questions.items():
        if not _fits(question, answers[name]) if name in answers else question["required"]:
            raise Refusal("variables_needed_to_start", f"'{name}' value missing or not valid")
    return {name: value for name, value in answers.items() if name in questions or template["ask_variables_on_launch"]}


def variables(template: Json, at_launch: Json) -> Json:
    defaults = {name: one["default"] for name, one in _questions(template).items() if _fits(one, one.get("default"))}
    return json.loads(template["extra_vars"] or "{}") | defaults | at_launch
