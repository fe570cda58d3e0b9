"""The options of `simlab evidence` that are made from the declared keys."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Option, Typer
from typer.core import TyperOption
from typer.main import get_command

import simlab
from simlab.cli.options import StrictCommand
from simlab.cli.plugins import load_plugins
from simlab.errors import InputError
from simlab.paths import user_path

Keys = dict[str, list["simlab.Key"]]  # the declarations of each name
PREFIX = "key_"  # of each option's name in Python, where `lambda` alone would not do


class EvidenceCommand(StrictCommand):
    """Gains an option for each key just before it parses, and leaves their values in the context's `obj`.

    That is the first moment at which the plugins, and so their keys, are known. It also spares the other
    commands the import of the models.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        load_plugins(map(user_path, self._plugin_files(ctx, args)))
        keys = simlab.evidence_keys()
        model, *own_options = self.params
        vars(model)["help"] = _help(keys.pop("model"))
        taken = {spelling for option in self.get_params(ctx) for spelling in option.opts}
        for name in keys:
            if taken.intersection(_spellings(name)):
                raise InputError(
                    f"a plugin's key `{name}` is already an option of `evidence`: rename it", name
                )
        keys = _needed(keys, args, taken)
        self.params = [model, *key_options(keys), *own_options]
        ctx.allow_extra_args = True  # so as to say what they should have been
        remaining = super().parse_args(ctx, args)
        if remaining:
            raise InputError(
                f"{remaining[0]!r} needs an option before it: give a number as in `--n 50`, raw data as "
                "`--data FILE`, and a list in quotes"
            )
        names = {PREFIX + declared[0].column: name for name, declared in keys.items()}
        typed = [option for option in ctx.params if option in names]  # the parser keeps the order of typing
        ctx.obj = {names[option]: ctx.params.pop(option) for option in typed}
        return remaining

    def _plugin_files(self, ctx: Any, args: list[str]) -> list[str]:
        """The values of `--plugin`, from a first pass that skips the options that do not exist yet."""
        parser = self.make_parser(ctx)
        parser.ignore_unknown_options = True
        values, _, _ = parser.parse_args(list(args))
        return list(values.get("plugins") or ())


def _needed(keys: Keys, args: list[str], own_options: set[str]) -> Keys:
    """The keys that were typed, as each option slows the start. Help, or a misspelling, needs them all."""
    typed = {arg.partition("=")[0] for arg in args if arg.startswith("--")}
    given = {name: declared for name, declared in keys.items() if typed.intersection(_spellings(name))}
    unknown = typed.difference(own_options, *map(_spellings, given))
    return keys if unknown or "--help" in typed else given


def key_options(keys: Keys) -> list[TyperOption]:
    """An option for each name. Typer makes options from a function's signature, so it is given one."""

    def holder() -> None: ...

    parameters = [_parameter(declared) for declared in keys.values()]
    vars(holder)["__signature__"] = inspect.Signature(parameters)
    app = Typer(add_completion=False, rich_markup_mode=None)
    app.command()(holder)
    return [option for option in get_command(app).params if isinstance(option, TyperOption)]


def _parameter(declared: Sequence[simlab.Key]) -> inspect.Parameter:
    """Numbers arrive as text, so that they are read as an experiment file's are: 1e6, 1_000, 5%."""
    key = declared[0]
    metavar = "WORD" if isinstance(key.domain, simlab.Choices) else "X"
    option = Option(*_spellings(key.name), metavar=metavar, help=_help(declared))
    return inspect.Parameter(
        PREFIX + key.column,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[str | None, option],
    )


def _spellings(name: str) -> list[str]:
    """`prior.scale` is `--prior-scale`. As in a file, a family may also be given as its parent: `--prior`."""
    names = dict.fromkeys([name, name.removesuffix(".family")])
    return ["--" + spelling.replace(".", "-").replace("_", "-") for spelling in names]


def _help(declared: Sequence[simlab.Key]) -> str:
    """Each meaning that the models or rules give to one name."""
    return " Or: ".join(filter(None, dict.fromkeys(map(_describe, declared))))


def _describe(key: simlab.Key) -> str:
    """A key's help, with its choices and its default."""
    sentences = [_as_sentence(key.help)] if key.help else []
    if isinstance(key.domain, simlab.Choices) and key.domain.options:
        sentences.append(f"[one of: {', '.join(key.domain.options)}]")
    default = f"{key.default:g}" if isinstance(key.default, int | float) else key.default
    if shown := key.default_text or default:
        sentences.append(f"[default: {shown}]")
    return " ".join(sentences).replace("`", "")


def _as_sentence(phrase: str) -> str:
    """With a full stop, and a capital unless it starts with a symbol such as z."""
    is_symbol = len(phrase.partition(" ")[0]) == 1 and not phrase.startswith("a ")
    start = phrase[0] if is_symbol else phrase[0].upper()
    return f"{start}{phrase[1:].removesuffix('.')}."
