"""Loads a config by name or path, with `--config.*` overrides, through ml_collections' flag."""

from collections.abc import Sequence
from pathlib import Path

from absl import flags
from ml_collections import config_flags

from jaxpain import files
from jaxpain.config import Config, flatten, validate
from jaxpain.errors import InputError, require_choice

PREFIX = "--config."


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(files.shipped("configs").glob("*.py"))}


def load_config(name: files.PathLike, overrides: Sequence[str] = ()) -> Config:
    """`name` is a file or a shipped config, and an override is like `--config.train.lr=1e-4`."""
    path = Path(name)
    if not path.is_file():
        if path.parent not in (Path(), Path("configs")):
            raise InputError(f"{path} is missing. Give a config file, or a name such as vas4.")
        require_choice("config", path.stem, shipped_configs())
        path = shipped_configs()[path.stem]
    for override in overrides:
        if override.startswith(PREFIX):
            field = override.removeprefix(PREFIX).partition("=")[0]
            require_choice("config field", field, flatten(Config()))
    argv = ["jaxpain", f"--config={path}", *overrides]
    values = flags.FlagValues()
    config_flags.DEFINE_config_file("config", flag_values=values, sys_argv=argv)
    try:
        unused = values(argv)[1:]
        config = values.config
    except (flags.Error, ValueError) as error:
        raise InputError(f"{str(error).strip().rstrip('.')}. See docs/configs.md.") from None
    except Exception as error:  # the file is the user's own code
        raise InputError(f"{path} cannot be loaded ({error!r}). See docs/configs.md.") from None
    if unused:
        raise InputError(f"Unexpected {unused[0]!r}. Write overrides as --config.FIELD=VALUE.")
    if not isinstance(config, Config):
        raise InputError(f"{path}: get_config() must return a jaxpain.config.Config.")
    validate(config)
    return config
