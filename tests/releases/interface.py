"""All that a program written against tracerec can rely on, as one line for each promise."""

import json
import re


def schema_lines(schema, path, resolve, seen=()):
    """The keys and the allowed words of a JSON Schema, each by its path."""
    if not isinstance(schema, dict):
        return
    reference = schema.get("$ref")
    if reference and reference not in seen:
        target, resolve_there = resolve(reference)
        yield from schema_lines(target, path, resolve_there, (*seen, reference))
    for word in schema.get("enum", []):
        yield f"{path} = {word}"
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from schema_lines(inner, f"{path}.{key}", resolve, seen)
    yield from schema_lines(schema.get("items"), f"{path}[]", resolve, seen)
    yield from schema_lines(schema.get("additionalProperties"), f"{path}.*", resolve, seen)
    for word in "allOf", "anyOf", "oneOf":
        for inner in schema.get(word, []):
            yield from schema_lines(inner, path, resolve, seen)


def resolver(document, folder):
    def resolve(reference):
        name, _, pointer = reference.partition("#")
        target = root = json.loads((folder / name).read_text()) if name else document
        for key in pointer.split("/")[1:]:
            target = target[key]
        return target, resolver(root, folder)
    return resolve


def command_line(tracerec):
    listing = tracerec("--help").stdout
    for name in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", listing, re.M):
        yield f"option {name}"
    for command in re.findall(r"^  ([a-z][\w-]*(?: [\w-]+)?)  ", listing, re.M):
        yield f"command {command}"
        text = tracerec(*command.split(), "--help").stdout
        for short, name, value in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", text, re.M):
            yield f"option {command} {name}{' VALUE' if value else ''}"
            if short:
                yield f"option {command} {short} is {name}"
    for recipe in json.loads(tracerec("recipes", "--json").stdout)["recipes"]:
        yield f"recipe {recipe['name']}"


def documents(folder):
    for path in folder.glob("*.schema.json"):
        schema = json.loads(path.read_text())
        name = path.name.split(".")[0]
        yield from schema_lines(schema, f"json {name} ", resolver(schema, folder))


def methods(folder):
    document = json.loads((folder / "openrpc.json").read_text())
    resolve = resolver(document, folder)
    for method in document["methods"]:
        yield f"rpc {method['name']}"
        params = {"properties": {param["name"]: param["schema"] for param in method["params"]}}
        yield from schema_lines(params, f"rpc {method['name']} takes ", resolve)
        # What a result's schema holds is listed under "json".
        yield from (f"rpc {method['name']} gives .{key}"
                    for key in {line[1:].split(".")[0].split("[")[0].split(" ")[0] for line in
                                schema_lines(method["result"]["schema"], "", resolve)} if key)
        required = sorted(param["name"] for param in method["params"] if param["required"])
        yield f"rpc {method['name']} needs {' '.join(required)}".rstrip()
    yield from (f"rpc notifies {name}" for name in document["x-notifications"])


def tools(tracerec):
    with tracerec.start("mcp", stdin=-1) as server:
        for id, method, params in [
                (1, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {},
                                   "clientInfo": {"name": "test", "version": "1"}}),
                (2, "tools/list", {})]:
            print(json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
                  file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
    for tool in answer["result"]["tools"]:
        yield f"mcp {tool['name']}"
        yield from (f"mcp {tool['name']} takes .{key}" for key in tool["inputSchema"]["properties"])


def interface(tracerec, schemas):
    return {*command_line(tracerec), *documents(schemas), *methods(schemas), *tools(tracerec)}


def is_kept(promise, lines):
    """A method may come to need fewer parameters, but never more."""
    method, found, needed = promise.partition(" needs")
    if not found or not method.startswith("rpc "):
        return promise in lines
    return any(line.startswith(f"{method} needs") and set(line.split()[3:]) <= set(needed.split())
               for line in lines)


def key_paths(value, path=""):
    """The path of each key in a JSON value, with the kind of what it holds."""
    if isinstance(value, dict):
        return {line for key, inner in value.items() for line in key_paths(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {line for inner in value for line in key_paths(inner, f"{path}[]")}
    kind = {bool: "boolean", int: "number", float: "number", str: "string"}.get(type(value))
    return {f"{path} {kind}"} if kind else set()
