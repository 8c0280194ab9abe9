"""Typed, validated settings, and their round trip through plain config dicts."""

import dataclasses
import importlib
from functools import cache
from pathlib import PurePath
from typing import Any, ClassVar, Self, dataclass_transform, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import core_schema

from jester_eval.common.errors import UserError, describe, suggest

TARGET = "_target_"


@dataclass_transform(kw_only_default=True, eq_default=False)
class Settings:
    """The base of everything that users configure. Each annotated field of a subclass is a validated setting."""

    group: ClassVar[str] = ""
    """The config group that holds these settings. Messages name a field as users type it."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, init=False, eq=False, kw_only=True)

    def __init__(self, **values: Any) -> None:
        self.refuse_unknown(values)
        self.typed_keys = list(values)
        """The settings that were given, as opposed to left at their defaults."""
        for field, value in (self.defaults() | values).items():
            setattr(self, field, self._validated(field, value))
        self.validate()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Tell pydantic to accept an instance as it is, where one is a field of other settings."""
        return core_schema.is_instance_schema(cls)

    def validate(self) -> None:
        """Override to refuse combinations of values."""

    @classmethod
    def refuse_unknown(cls, values: dict[str, Any]) -> None:
        """Raise a UserError for a key that is no setting of this class."""
        for field in sorted(values.keys() - cls.defaults().keys()):
            owner = f" of {values['name']}" if values.get("name") and cls.group else ""
            raise UserError(
                f"{cls.key(field)} is not a setting{owner}. {suggest(field, cls.defaults().keys() - {'name'})}"
            )

    @classmethod
    def key(cls, field: str) -> str:
        """Return a setting's name as it is typed on the command line, such as `model.rank`."""
        return f"{cls.group}.{field}" if cls.group else field

    @classmethod
    def takes_fractions(cls, field: str) -> bool:
        """Whether a setting accepts numbers that are not whole."""
        return "'number'" in str(_adapter(cls, field).json_schema())  # type: ignore[arg-type]

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return each setting's default value, in the order of their declaration."""
        return {field.name: _default(field) for field in dataclasses.fields(cls)}  # type: ignore[arg-type]

    def values(self) -> dict[str, Any]:
        """Return each setting's present value."""
        return {field: getattr(self, field) for field in self.defaults()}

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some settings changed, and with nothing fitted or loaded."""
        copy = type(self)(**self.values() | changes)
        # A setting that was left at its default still counts as such, so that a seed goes on following the run's.
        copy.typed_keys = list(dict.fromkeys([*self.typed_keys, *changes]))
        return copy

    def config(self) -> dict[str, Any]:
        """Return the settings as plain data, from which `build` makes an equal object."""
        return {TARGET: _public_path(type(self)), **plain(self.values())}

    def _validated(self, field: str, value: Any) -> Any:
        try:
            (result,) = _adapter(type(self), field).validate_python((value,))  # type: ignore[arg-type]
        except ValidationError as error:
            reasons = dict.fromkeys(problem["msg"].removeprefix("Input ") for problem in error.errors())
            raise UserError(f"{self.key(field)}={value} is not allowed: it {', or '.join(reasons)}.") from None
        if isinstance(value, bool) and not isinstance(result, bool):
            raise UserError(f"{self.key(field)}={value} is not allowed: it should be a number.")
        return result


def build[S: Settings](config: dict[str, Any], base: type[S]) -> S:
    """Make the object that a config's `_target_` names."""
    values = dict(config)
    target = locate(values.pop(TARGET, ""), base.group)
    if not issubclass(target, base):
        raise UserError(f"{config[TARGET]} must be a subclass of {_public_path(base)}.")
    return target(**values)


def locate(path: str, group: str) -> type[Settings]:
    """Import the class at a dotted path. `group` names the kind of config in an error message."""
    module, _, name = path.rpartition(".")
    if not module:
        raise UserError(f"The {group} config needs a line like '{TARGET}: my_module.MyClass'.")
    try:
        target = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise UserError(
            f"Cannot import {path} ({describe(error)}). "
            "Its module must be installed, or lie in the working folder or in --config-dir."
        ) from error
    if not (isinstance(target, type) and issubclass(target, Settings)):
        raise UserError(f"{path} must be a subclass of jester_eval's {group} base class.")
    return target


def plain(value: Any) -> Any:
    """Convert settings, tuples and NumPy's values into the dicts, lists and numbers that YAML and JSON can hold."""
    if isinstance(value, Settings):
        return value.config()
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, PurePath):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value


def flatten(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested dicts into one dict with dotted keys, such as `model.rank`."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


@cache
def _adapter(cls: type, field: str) -> TypeAdapter[Any]:
    """Return the pydantic validator for one setting. It takes the value inside a tuple of one."""
    rules = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    hint: Any = get_type_hints(cls, include_extras=True)[field]
    return TypeAdapter(tuple[hint], config=rules)  # pydantic takes no rules for a bare dataclass.


def _public_path(cls: type) -> str:
    """Return a class's dotted path.

    Ours go by the package that exports them, so that their files can move inside it.
    """
    package = ".".join(cls.__module__.split(".")[:2])
    exported = package.startswith("jester_eval.") and hasattr(importlib.import_module(package), cls.__name__)
    return f"{package if exported else cls.__module__}.{cls.__qualname__}"
