"""Fills the settings from a TOML file, with the environment laid over it."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import orjson
from pydantic import BaseModel, ValidationError

from consumer.errors import BadSettings
from consumer.settings.model import Settings
from consumer.settings.section import flattened

Model = TypeVar("Model", bound=BaseModel)
Table = dict[str, Any]
Place = list[str | int]

PREFIX = "PANEMINE_"
# Kubernetes gives every pod such variables for each service whose name starts with ours.
SERVICE_LINK = re.compile(r"\w+(_SERVICE_HOST|_SERVICE_PORT\w*|_PORT_\d+_\w+)=|\w+_PORT=tcp://")
# The values of these that look like paths but are not.
NOT_A_FILE = ("", "probe")
UNDOTTED = {"log.level": "log_level", "oauth.cb": "oauth_cb"}  # the client's odd spellings
MOST_PROBLEMS = 3


def load_settings(path: Path | None) -> Settings:
    """The settings in `path`, if any, and in PANEMINE_ variables, which win."""
    return load_part(Settings, path)


def load_part(model: type[Model], path: Path | None) -> Model:
    """As `load_settings`, for a model that has only some of the tables."""
    table = _read(path) if path else {}
    for name, value in sorted(os.environ.items()):
        if name.startswith(PREFIX) and not SERVICE_LINK.match(f"{name}={value}"):
            _override(table, name, value)
    unwanted = Settings.model_fields.keys() - model.model_fields.keys()
    try:
        return model.model_validate({name: table[name] for name in table if name not in unwanted})
    except ValidationError as error:
        source = path or f"the {PREFIX} variables (no --config was given)"
        raise BadSettings(f"{source}: {_describe(error)}") from None


def _read(path: Path) -> Table:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadSettings(f"can't read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadSettings(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f"{path} is not valid TOML: {error}") from None
    _tidy(table, Settings, path.absolute().parent)
    return table


def _tidy(table: Table, model: type[BaseModel], folder: Path) -> None:
    """Join the dotted keys of free-form tables, and anchor relative paths at `folder`."""
    for name in table.keys() & model.model_fields.keys():
        value, kind = table[name], model.model_fields[name].annotation
        if isinstance(value, dict) and _dict_in(kind):
            table[name] = {}
            for key, entry in flattened(value):
                if key in table[name]:
                    raise BadSettings(f"{name}.{key} is set twice")
                is_file = name in ("kafka", "registry") and key.endswith(".location")
                table[name][key] = _anchored(entry, folder) if is_file else entry
        elif isinstance(value, dict) and (section := _model_in(kind)):
            _tidy(value, section, folder)
        elif Path in get_args(kind):
            table[name] = _anchored(value, folder)


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, str) and value not in NOT_A_FILE:
        return str(folder / Path(value).expanduser())
    return value


def _model_in(kind: Any) -> type[BaseModel] | None:
    """The model of a table, or of an array of tables."""
    candidates = (kind, *get_args(kind))
    return next((c for c in candidates if isinstance(c, type) and issubclass(c, BaseModel)), None)


def _dict_in(kind: Any) -> Any:
    """The type of the free-form table that a setting is or can be, or None."""
    if get_origin(kind) is dict:
        return kind
    return next(filter(None, map(_dict_in, get_args(kind))), None)


def _override(table: Table, variable: str, text: str) -> None:
    words = re.findall(r"[^_]+", variable.removeprefix(PREFIX))
    if not words or (words[0].lower() not in Settings.model_fields and "__" not in variable):
        return  # another program's, or an option's such as PANEMINE_CONFIG
    place, kind = _locate(words, Settings, variable)
    try:
        _assign(table, place, _parsed(text, kind))
    except (AttributeError, LookupError, TypeError):
        raise BadSettings(f"{variable} is part of a table that the settings don't have") from None


def _assign(node: Any, place: Place, value: Any) -> None:
    step, rest = place[0], place[1:]
    if step == len(node):
        node.append({})  # the next table of an array
    if not rest:
        node[step] = value
    elif isinstance(step, int):
        _assign(node[step], rest, value)
    else:
        _assign(node.setdefault(step, [] if isinstance(rest[0], int) else {}), rest, value)


def _locate(words: list[str], model: type[BaseModel], variable: str) -> tuple[Place, Any]:
    """The setting that a variable's words spell, and its type."""
    for length in range(len(words), 0, -1):
        name, rest = "_".join(words[:length]).lower(), words[length:]
        if name not in model.model_fields:
            continue
        kind = model.model_fields[name].annotation
        if not rest:
            return [name], kind
        if free_form := _dict_in(kind):
            key = ".".join(rest).lower()
            return [name, UNDOTTED.get(key, key)], get_args(free_form)[1]
        if section := _model_in(kind):
            index: Place = [int(rest.pop(0))] if rest[0].isdecimal() else []
            place, kind = _locate(rest, section, variable) if rest else ([], section)
            return [name, *index, *place], kind
    suggestion = _suggestion("_".join(words).lower(), model.model_fields)
    raise BadSettings(f"{variable} names no setting{suggestion}")


def _parsed(text: str, kind: Any) -> Any:
    """Text stays text, so that a password may look like anything. The rest is JSON."""
    is_nested = _dict_in(kind) or get_origin(kind) is tuple
    if kind is str or (str in get_args(kind) and not is_nested):
        return text
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text or None


def _describe(error: ValidationError) -> str:
    """One line, which names settings but quotes no value: any of them may be a secret."""
    problems = error.errors(include_input=False)
    # A misspelt name also leaves the right one missing, so it alone is worth telling.
    misspelt = [problem for problem in problems if problem["type"] == "extra_forbidden"]
    described: dict[str, str] = {}
    for problem in misspelt or problems:
        place, model = _known_part(problem["loc"])
        name = ".".join(place).replace(".[", "[")
        if problem["type"] == "extra_forbidden":
            text = f"{name} is not a setting{_suggestion(place[-1], model.model_fields)}"
        elif problem["type"] == "missing":
            text = f"{name}{'.input' if name == 'topics' else ''} is not set"
        elif problem["type"] == "tuple_type" and name == "schedule":
            text = "schedule is a list of tables: write [[schedule]]"
        else:
            text = ": ".join(filter(None, [name, problem["msg"].removeprefix("Value error, ")]))
        described.setdefault(name, text)
    return "; ".join(list(described.values())[:MOST_PROBLEMS])


def _known_part(location: Sequence[str | int]) -> tuple[list[str], type[BaseModel]]:
    """A location without the names of union members, and the model that its end belongs to."""
    place: list[str] = []
    model: type[BaseModel] = Settings
    for index, step in enumerate(location):
        place.append(f"[{step}]" if isinstance(step, int) else step)
        if isinstance(step, int) or step not in model.model_fields:
            continue
        kind = model.model_fields[step].annotation
        if _dict_in(kind):
            return place + [str(key) for key in location[index + 1 : index + 2]], model
        if not (section := _model_in(kind)):
            break
        model = section
    return place, model


def _suggestion(name: str, known: Mapping[str, Any]) -> str:
    if close := difflib.get_close_matches(name, list(known), n=1):
        return f": did you mean {close[0]}?"
    for table, field in Settings.model_fields.items():
        if (section := _model_in(field.annotation)) and name in section.model_fields:
            return f": it belongs under [{table}]"
    return f": the choices are {', '.join(known)}"
