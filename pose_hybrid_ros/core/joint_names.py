"""Parsing of the joint names that other trackers and label files use."""

from __future__ import annotations

import logging
import re
from functools import lru_cache
from typing import NamedTuple

from .errors import InputError
from .skeleton import JOINTS, PELVIS

logger = logging.getLogger(__name__)

_MAX_LISTED_NAMES = 12
_WORD_SEPARATOR = re.compile(r"[\s_-]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=^[LR])(?=[A-Z][a-z])")
# The suffix of a joint's name is a person's id, unless it names another landmark or a robot link.
_NON_ID_SUFFIX = re.compile(
    r"(tip|thumb|end|length|valgus)(_.*)?|top|front|back|(.*_)?(link|frame|joint|camera|pan|tilt)", re.IGNORECASE
)


class JointName(NamedTuple):
    """The two parts of a name such as ``left_hand_3``."""

    joint: int  #: index into JOINTS
    person: str  #: empty if the name has no id


def _build_alias_table() -> dict[str, int]:
    aliases = {"body": PELVIS}  # REP-155
    for index, name in enumerate(JOINTS):
        aliases[name] = index
        side, _, kind = name.partition("_")
        if kind:
            for side_alias in (side, side[0]):
                aliases[f"{side_alias}_{kind}"] = index
                aliases[f"{kind}_{side_alias}"] = index
    return aliases


_JOINT_BY_ALIAS = _build_alias_table()


@lru_cache(maxsize=4096)
def parse_joint_name(name: str) -> JointName | None:
    """Parse a name such as ``left_hand_3``, ``l_wrist_ab`` or ``ann/HandLeft``. Return None if it is no joint."""
    prefix, _, base_name = name.strip().lstrip("/").rpartition("/")
    words = _WORD_SEPARATOR.split(base_name)
    for word_count in (2, 1):
        alias = _CAMEL_CASE_BOUNDARY.sub("_", "_".join(words[:word_count])).lower()
        suffix_words = words[word_count:]
        if alias in _JOINT_BY_ALIAS and not _NON_ID_SUFFIX.fullmatch("_".join(suffix_words)):
            return JointName(_JOINT_BY_ALIAS[alias], "_".join(filter(None, (prefix, *suffix_words))))
    return None


def check_joint_names(names: set[str], source_name: str) -> None:
    """Warn of the ``names`` that are no joints, and raise ``InputError`` if none is a joint."""
    unknown_names = sorted(name for name in names if not parse_joint_name(name))
    if not unknown_names:
        return
    listing = ", ".join(map(repr, unknown_names[:_MAX_LISTED_NAMES]))
    if len(unknown_names) > _MAX_LISTED_NAMES:
        listing += ", ..."
    if len(unknown_names) == len(names):
        raise InputError(f"{source_name} has no known joint name: got {listing}, expected any of {', '.join(JOINTS)}")
    logger.warning("%s: ignoring unknown joint names: %s", source_name, listing)
