"""Writes the parts of the manual that come from the models: `python -m docs.generate`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from consumer.messages import Request, ResultMessage
from consumer.settings import Settings

FOLDER = Path(__file__).parent
MARK = "<!-- All below is generated from the models by `python -m docs.generate`. -->"
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
TYPES = {"string": "text", "object": "table", "array": "list"}

Schema = dict[str, Any]


def pages() -> dict[Path, str]:
    settings = FOLDER / "settings.md"
    introduction = settings.read_text().partition(MARK)[0]
    generated = {settings: f"{introduction}{MARK}\n{''.join(_reference())}"}
    for name, model in (("request", Request), ("result", ResultMessage)):
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        text = json.dumps(schema | model.model_json_schema(), indent=2, ensure_ascii=False)
        generated[FOLDER / "schemas" / f"{name}.json"] = f"{text}\n"
    return generated


def _reference() -> Iterator[str]:
    whole = Settings.model_json_schema()
    fields = whole["properties"]
    links = {name: field.get("items", field).get("$ref") for name, field in fields.items()}
    plain = {name: fields[name] for name, link in links.items() if not link}
    yield from _table("Top level", whole | {"properties": plain})
    for name, link in links.items():
        if link:
            title = f"`[[{name}]]`" if "items" in fields[name] else f"`[{name}]`"
            yield from _table(title, whole["$defs"][link.rpartition("/")[2]])


def _table(title: str, schema: Schema) -> Iterator[str]:
    yield f"\n## {title}\n\n| setting | takes | default | meaning |\n|---|---|---|---|\n"
    for name, field in schema["properties"].items():
        default = "required" if name in schema.get("required", ()) else ""
        if field.get("default") not in (None, {}, []):
            default = f"`{json.dumps(field['default'])}`"
        meaning = " ".join(field["description"].split()).replace("|", "\\|")
        yield f"| `{name}` | {_takes(field)} | {default} | {meaning} |\n"


def _takes(field: Schema) -> str:
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(_takes(each) for each in choices if each.get("type") != "null")
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    kind: str = field.get("type", "object")
    if "minimum" in field and "maximum" in field:
        return f"{kind}, {field['minimum']:,} to {field['maximum']:,}"
    bounds = [f"{sign} {field[bound]:,}" for bound, sign in BOUNDS.items() if bound in field]
    return " ".join([TYPES.get(kind, kind), ", ".join(bounds)]).strip()


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
