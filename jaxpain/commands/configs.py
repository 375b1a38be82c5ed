"""Loads a config by name or path, with `--config.*` overrides, through ml_collections' flag."""

import runpy
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from absl import flags
from ml_collections import config_flags

from jaxpain.config import Config, flatten
from jaxpain.errors import InputError, require_choice
from jaxpain.methods import method_module
from jaxpain.runtime import files

PREFIX = "--config."


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(files.shipped("configs").glob("*.py"))}


def load_config(name: files.PathLike, overrides: Sequence[str] = ()) -> Config:
    """Loads the settings of an experiment.

    Args:
      name: a config file, or the name of a shipped config such as "pooled" or "vas4".
      overrides: changes to it, written as on the command line.

    Returns:
      The config, for `jaxpain.train`.

    Raises:
      InputError: if a value is out of range, or the experiment would ignore an override.

    Example:
      >>> import jaxpain
      >>> jaxpain.load_config("pooled", ["--config.eval.folds=3"]).eval.folds
      3
    """
    config = read_config(name, overrides)
    require_used(overrides, [config])
    return config


def require_used(
    overrides: Sequence[str], configs: Iterable[Config], fixed: Collection[str] = ()
) -> None:
    """Refuses an override that none of `configs` uses, or that the command has `fixed` itself."""
    configs = list(configs)
    used = [field for c in configs for field in method_module(c.method).METHOD.fields(c)]
    for field in _fields(overrides):
        if field in fixed or not any(f"{field}.".startswith(f"{name}.") for name in used):
            methods = " or ".join(dict.fromkeys(config.method for config in configs))
            raise InputError(
                f"{PREFIX}{field} would have no effect, because this command does not use it with "
                f"{methods} and these settings. Leave it out. docs/configs.md says which method "
                "uses each field."
            )


def read_config(name: files.PathLike, overrides: Sequence[str]) -> Config:
    """`load_config` for one of several experiments, which need not each use every override."""
    path = Path(name)
    if not path.is_file():
        if path.parent not in (Path(), Path("configs")):
            raise InputError(f"{path} is missing. Give a config file, or a name such as vas4.")
        require_choice("config", path.stem, shipped_configs())
        path = shipped_configs()[path.stem]
    for field in _fields(overrides):
        require_choice("config field", field, flatten(Config()))
    try:  # ml_collections' own loader would cut a Windows path at its colon
        config = runpy.run_path(str(path))["get_config"]()
    except Exception as error:  # the file is the user's own code
        raise InputError(f"{path} cannot be loaded ({error!r}). See docs/configs.md.") from None
    if not isinstance(config, Config):
        raise InputError(f"{path}: get_config() must return a jaxpain.config.Config.")
    argv, values = ["jaxpain", *overrides], flags.FlagValues()
    try:
        config_flags.DEFINE_config_dataclass("config", config, flag_values=values, sys_argv=argv)
        unused, config = values(argv)[1:], values.config
    except (flags.Error, ValueError) as error:
        raise InputError(f"{str(error).strip().rstrip('.')}. See docs/configs.md.") from None
    if unused:
        raise InputError(f"Unexpected {unused[0]!r}. Write overrides as --config.FIELD=VALUE.")
    method_module(config.method).METHOD.check(config)
    return config


def _fields(overrides: Sequence[str]) -> list[str]:
    named = (override for override in overrides if override.startswith(PREFIX))
    return [override.removeprefix(PREFIX).partition("=")[0] for override in named]
