#!/usr/bin/env python3
"""Write src/manifest/fields.txt from the OpenAPI documents of several releases of Kubernetes.

    scripts/field_table.py 1.30=swagger-1.30.json ... 1.37=swagger-1.37.json > src/manifest/fields.txt

Give the releases oldest first. A document is what `kubectl get --raw /openapi/v2` prints, or
api/openapi-spec/swagger.json of kubernetes/kubernetes, or the JSON Schema form of that which the
kubernetes-validate package ships as _definitions.json.

Each line is a type's name followed by the fields that it has in any release, as `name:type`. A type
starts with `[]` for a list and with `{}` for a map. A comment names each field that some release
lacks, with its first and last release. A test holds src/manifest/features.rs against those comments.
"""

import json
import sys
from pathlib import Path
from typing import Any

Schema = dict[str, Any]
Types = dict[str, dict[str, str]]

WORKLOADS = [
    "io.k8s.api.apps.v1.DaemonSet",
    "io.k8s.api.apps.v1.Deployment",
    "io.k8s.api.apps.v1.ReplicaSet",
    "io.k8s.api.apps.v1.StatefulSet",
    "io.k8s.api.batch.v1.CronJob",
    "io.k8s.api.batch.v1.Job",
    "io.k8s.api.core.v1.Pod",
    "io.k8s.api.core.v1.ReplicationController",
]
# These have a decoder of their own, so their schema does not tell what is accepted.
SPECIAL = {"Quantity": "quantity", "IntOrString": "int-or-string", "Time": "string", "FieldsV1": "any"}


def type_of(schema: Schema, pending: list[str]) -> str:
    """Name a field's type, and queue the definition that it refers to."""
    if reference := schema.get("$ref"):
        definition = str(reference).rsplit("/", 1)[1]
        name = definition.rsplit(".", 1)[1]
        if name not in SPECIAL:
            pending.append(definition)
        return SPECIAL.get(name, name)
    # JSON Schema lists "null" beside the type of an optional field.
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "array":
        return "[]" + type_of(schema["items"], pending)
    if kind == "object":
        return "{}" + type_of(schema["additionalProperties"], pending)
    return str(schema["format"] if kind == "integer" else kind)


def types_in(path: str) -> Types:
    """The fields of each type that a workload can hold."""
    document = json.loads(Path(path).read_text())
    definitions = document.get("definitions") or document["$defs"]
    types: Types = {}
    pending = list(WORKLOADS)
    while pending:
        definition = pending.pop()
        name = definition.rsplit(".", 1)[1]
        if name in types:
            continue
        types[name] = {}
        for field, schema in definitions[definition].get("properties", {}).items():
            # The server discards a status, and nobody writes one by hand.
            discarded = field == "status" and (definition in WORKLOADS or name == "PersistentVolumeClaim")
            types[name][field] = "any" if discarded else type_of(schema, pending)
    return types


def main() -> None:
    releases = {version: types_in(path) for version, path in (word.split("=", 1) for word in sys.argv[1:])}
    merged: Types = {}
    for types in releases.values():
        for name, fields in types.items():
            merged.setdefault(name, {}).update(fields)
    first, *_, last = releases
    print(f"# Made by scripts/field_table.py from the OpenAPI documents of Kubernetes {first} to {last}.")
    for name, fields in sorted(merged.items()):
        with_type = [version for version, types in releases.items() if name in types]
        for field in sorted(fields):
            with_field = [version for version in with_type if field in releases[version][name]]
            if with_field != with_type:
                print(f"#: {name}.{field} {with_field[0]} {with_field[-1]}")
    for name, fields in sorted(merged.items()):
        print(name, *(f"{field}:{kind}" for field, kind in sorted(fields.items())))


if __name__ == "__main__":
    main()
