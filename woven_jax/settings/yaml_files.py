"""YAML to plain data. Nothing in a file is ever instantiated or run."""

from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from woven_jax.errors import InputError
from woven_jax.text import read_text

MAX_YAML_BYTES = 4 * 2**20
MAX_NESTING = 20
MAX_REPEATED = 100_000  # values and characters that aliases may add to a file
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Refuses repeated keys, deep nesting, and aliases that expand without limit."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self.depth = self.repeated = 0
        self.extents: dict[yaml.Node, tuple[int, int]] = {}  # size and depth, aliases written out

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        self.depth += 1
        self._check_depth(0)
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if not is_alias:
            self.extents[node] = self._extent(node)
        elif node not in self.extents:
            raise yaml.YAMLError("an alias (*name) stands inside the value that it names")
        else:
            size, depth = self.extents[node]
            self._check_depth(depth)
            self.repeated += size
            if self.repeated > MAX_REPEATED:
                raise yaml.YAMLError(
                    f"its aliases (*name) repeat more than the limit of {MAX_REPEATED:,} characters"
                )
        return node

    def _check_depth(self, more: int) -> None:
        if self.depth + more > MAX_NESTING:
            raise yaml.YAMLError(f"it nests deeper than the limit of {MAX_NESTING} levels")

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value), 1
        children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        sizes, depths = zip((1, 0), *(self.extents[child] for child in children), strict=True)
        return sum(sizes), 1 + max(depths)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except ValueError, KeyError, IndexError:
            line = node.start_mark.line + 1
            raise yaml.YAMLError(f"line {line} holds a value that cannot be read") from None

    def construct_scalar(self, node: Any) -> Any:
        # JSON spells an emoji as two escapes, which YAML leaves unjoined.
        text = str(super().construct_scalar(node))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if not isinstance(node, yaml.MappingNode):
            raise yaml.YAMLError(f"line {node.start_mark.line + 1} must hold `name: value` pairs")
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag == f"{_TAG}merge":
                several = isinstance(value_node, yaml.SequenceNode)
                for source in value_node.value if several else [value_node]:
                    inherited = self.construct_mapping(source, deep) | inherited
                continue
            key = str(self.construct_object(key_node, deep)).lower()
            if key in mapping:
                raise yaml.YAMLError(f"line {key_node.start_mark.line + 1} repeats {key}")
            mapping[key] = self.construct_object(value_node, deep)
        return inherited | mapping


# No field is a date, so what looks like one is a name. So is a lone `=`.
for _kind in ("timestamp", "value"):
    _Loader.add_constructor(f"{_TAG}{_kind}", _Loader.construct_yaml_str)


def read_yaml(path: Path | str) -> dict[str, Any]:
    """The mapping in a YAML file, with its keys in lower case."""
    try:
        data = yaml.load(read_text(path, MAX_YAML_BYTES), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold `name: value` lines.")
    return data
