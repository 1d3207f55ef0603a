"""The OpenAPI description of a server, with its model's columns."""

from typing import Any

from vectorduel import __version__
from vectorduel.serving.requests import CSV, JSON, PARQUET, Params
from vectorduel.serving.versions import Version

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_LABEL = {"type": ["string", "number", "boolean", "null"]}
_EXAMPLES = {"text": "My parcel has not arrived", "pair": "Where is my order?", "number": 1, "code": 1}


def describe(version: Version) -> dict[str, Any]:
    model = version.model
    fields = dict(zip(model.inputs.column_names, model.schema.inputs, strict=True))
    row = _object(**{name: _TEXT if field.is_text else _LABEL for name, field in fields.items()})
    example = {"inputs": [{name: _EXAMPLES.get(field.role) for name, field in fields.items()}]}
    prediction = _object(prediction=_LABEL, confidence=_NUMBER)
    words = {"type": "array", "items": {"type": "array", "prefixItems": [_TEXT, _NUMBER]}}
    explanation = _object(
        prediction=_TEXT,
        confidence=_NUMBER,
        runner_up=_TEXT,
        lead=_NUMBER,
        words=words,
        exact={"type": "boolean"},
    )

    def post(summary: str, key: str, answer: dict[str, Any], **more: Any) -> dict[str, Any]:
        request = _object(inputs={"type": "array", "items": row}, **more) | {"required": ["inputs"]}
        forms = {JSON: {"schema": request, "example": example}, CSV: {}, PARQUET: {}}
        responses = {
            "200": _json(
                "One for each row.", **{key: {"type": "array", "items": answer}}, model_version=_TEXT
            ),
            "4XX": _json("What is wrong with the request.", error_code=_TEXT, message=_TEXT),
        }
        body = {"required": True, "content": forms}
        return {"post": {"summary": summary, "requestBody": body, "responses": responses}}

    def get(summary: str) -> dict[str, Any]:
        return {"get": {"summary": summary, "responses": {"200": {"description": "OK"}}}}

    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"vectorduel: {version.name}",
            "version": __version__,
            "description": "MLflow's scoring protocol. `instances`, `dataframe_records` or `dataframe_split` "
            "may stand for `inputs`, and a model of one text also takes a list of strings.",
        },
        "paths": {
            "/invocations": post(
                "Classify rows", "predictions", prediction, params=Params.model_json_schema()
            ),
            "/explain": post("The words behind each row's prediction", "explanations", explanation),
            "/ping": get("Whether the server is ready. The header Model-Version names its model"),
            "/metrics": get("Counts and times, for Prometheus"),
        },
    }


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _json(description: str, **properties: Any) -> dict[str, Any]:
    return {"description": description, "content": {JSON: {"schema": _object(**properties)}}}
