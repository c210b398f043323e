"""Which programs the board-side shell text starts, from the syntax trees that shfmt prints."""

import codecs
import json
import re
import subprocess

from support.needs import need_program

# ash, dash, bash and mksh have all of these; print is used under mksh alone.
BUILTINS = set(""". : [ break cd command continue echo eval exec exit export false kill local print
    read return set shift test trap true type ulimit umask unset wait""".split())
# These run the command that follows their options and assignments.
LAUNCHERS = {"command", "env", "exec", "nice", "nohup", "setsid", "sudo"}
ALL_ARGUMENTS, UNKNOWN = "\0@", "\0?"

C_STRING = r'"(?:[^"\\\n]|\\.)*"'
C_SHELL_TEXT = re.compile(
    r'(?:\b(?:tr_script_new|tr_plan_add|tr_session_run|tr_session_check|tr_ftrace_try)\([^"();]*'
    r'|(?="tr_[a-z]))'
    rf'((?:{C_STRING}\s*(?:[A-Z_]+\s*(?="))?)+)')


def parse(text):
    done = subprocess.run([need_program("shfmt"), "--to-json", "-ln", "bash"], input=text,
                          capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def nodes(tree, kind):
    if isinstance(tree, dict):
        if tree.get("Type") == kind:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child, kind)


def text_of(word):
    """A word without its quotes, with a mark in place of each expansion."""
    text = ""
    for part in word.get("Parts", []):
        if part["Type"] in ("Lit", "SglQuoted"):
            text += part.get("Value", "")
        elif part["Type"] == "DblQuoted":
            text += text_of(part)
        else:
            text += ALL_ARGUMENTS if part.get("Param", {}).get("Value") == "@" else UNKNOWN
    return text


def bare_variable(word):
    """The name in an unquoted $NAME, which may stand for a command or for nothing."""
    [part, *more] = word["Parts"]
    return part["Param"]["Value"] if part["Type"] == "ParamExp" and not more else None


def shell_text_in_c(source):
    """The strings that C hands to a session or a plan, or that begin with one of our functions."""
    for match in C_SHELL_TEXT.finditer(source):
        text = "".join(literal[1:-1] for literal in re.findall(C_STRING, match[1]))
        yield re.sub(r"%\w+", '"$word"', codecs.decode(text, "unicode_escape"))


class Scan:
    """names: the programs that the trees start, also through functions that run their arguments."""

    def __init__(self, trees):
        self.functions = {node["Name"]["Value"]: node for node in nodes(trees, "FuncDecl")}
        # For each such function: how many arguments come before the command.
        self.wrappers = {"tr_has": 0}
        self.variables, self.found = set(), set()
        known = None
        while known != self.wrappers:
            known = dict(self.wrappers)
            for name, function in self.functions.items():
                self.learn_wrapper(name, function)

        self.scan(trees)
        self.scan_values(trees)
        self.names = {name for name in self.found - BUILTINS - set(self.functions)
                      if re.fullmatch(r"[\w./-]+", name) and not name.startswith("tr_")}

    def learn_wrapper(self, name, function):
        shifted = 0
        for call in nodes(function, "CallExpr"):
            words = [text_of(word) for word in call.get("Args", [])]
            if words[:1] == ["shift"]:
                shifted += int(words[1]) if words[1:] and words[1].isdigit() else 1
            elif (skipped := self.follow(call.get("Args", []))) is not None:
                self.wrappers.setdefault(name, shifted + skipped)

    def scan(self, tree):
        for call in nodes(tree, "CallExpr"):
            self.follow(call.get("Args", []))

    def follow(self, args):
        """Note what a command runs. If that is among "$@", return its place there."""
        words = [text_of(word) for word in args]
        at = 0
        while words:
            if ALL_ARGUMENTS in words[:at + 1]:
                return at - words.index(ALL_ARGUMENTS)
            if at >= len(words):
                break
            name, rest = words[at], words[at + 1:]
            self.found.add(name)
            if variable := bare_variable(args[at]):
                self.variables.add(variable)
                at += 1
            elif name in self.wrappers:
                at += 1 + self.wrappers[name]
            elif name in LAUNCHERS:
                at += 1
                while at < len(words) and re.match(r"-|\w+=|\d+$", words[at]):
                    at += 1
            else:
                if name in ("eval", "trap") and rest and rest[0] != "-":
                    self.scan_text(rest[0])
                elif name == "sh" and rest[:1] == ["-c"]:
                    self.scan_text(rest[1])
                break
        return None

    def scan_text(self, text):
        self.scan(parse(re.sub("\0.", '"$word"', text)))

    def scan_values(self, trees):
        """The first word of each value that a variable in the place of a command is given."""
        values = [assign.get("Value", {}) for call in nodes(trees, "CallExpr")
                  for assign in call.get("Assigns", [])
                  if assign["Name"]["Value"] in self.variables]
        values += [item for loop in nodes(trees, "WordIter") for item in loop.get("Items", [])
                   if loop["Name"]["Value"] in self.variables]
        self.found |= {text_of(value).partition(" ")[0] for value in values}
