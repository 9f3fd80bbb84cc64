"""Builds small glTF files."""

import base64
import json
import struct

import numpy as np
from support import T0, write

COMPONENT_TYPES = {
    "i1": 5120,
    "u1": 5121,
    "i2": 5122,
    "u2": 5123,
    "u4": 5125,
    "f4": 5126,
    "f8": 5130,
}
TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Gltf:
    def __init__(self, **fields):
        self.root = {"asset": {"version": "2.0"}, **fields}
        self.data = b""

    def add(self, array, **item):
        self.root.setdefault(array, []).append(item)
        return len(self.root[array]) - 1

    def store(self, data):
        place = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.data += data + bytes(-len(data) % 4)
        return place

    def view(self, values, kind, **fields):
        return self.add("bufferViews", **self.store(np.asarray(values, kind).tobytes()), **fields)

    def accessor(self, values, kind="f4", **fields):
        shape = np.shape(values)
        fields.setdefault("bufferView", self.view(values, kind))
        width = shape[1] if len(shape) > 1 else 1
        return self.add(
            "accessors",
            componentType=COMPONENT_TYPES[kind],
            count=shape[0],
            type=TYPES[width],
            **fields,
        )

    def primitive(self, vertices=T0, **fields):
        return {"attributes": {"POSITION": self.accessor(vertices)}, **fields}

    def mesh(self, *primitives, **fields):
        return self.add("meshes", primitives=list(primitives or [self.primitive()]), **fields)

    def place(self, *primitives, **fields):
        self.add("nodes", mesh=self.mesh(*primitives), **fields)
        return self

    def text(self, **buffer):
        buffers = [
            {"byteLength": len(self.data), **buffer},
            *self.root.get("buffers", []),
        ]
        return json.dumps({**self.root, "buffers": buffers}).encode()

    def save(self, name="model.gltf", uri=None):
        embedded = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return write(name, self.text(uri=uri or embedded))

    def save_glb(self, name="model.glb"):
        text = self.text()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.data), b"BIN")
            + self.data
        )
        return write(name, struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
