"""Makes random Hydra projects and overrides, mostly valid, from a seed."""

# ruff: noqa: SIM905

import json
import random

KEYS = ["a", "b", "c", "d"]
SCALARS = """0 1 -1 7 42 010 08 0x1F 0b11 0o7 1_000 1__0 1:30 -1:30.5 1.5 1. .5 -.5 1e-4 1E5 1.5e3
    .5e3 .5e+3 1_0e2 1_e2 1e22 1e16 0.0001 -0.0 .inf -.INF .nan inf nan true False yes NO on y ~
    null None 2024-01-02 abc a-b a/b.c cuda:0 12345678901234567890123 é 1.2.3 +1 $
    50% ???""".split()
STRINGS = ["", " ", "a b", "1", "no", "007", "1e-4", "it's", 'q"q', "a\\b", "a\\", "x\ny", "a: b"]
STRINGS += ["a #b", "- a", "[a]", "\t", "\xa0", "\x85", "\u2028"]
STRINGS += ["学", "🌱", "=", "<<", "a,b", "0x1"]
WORDS = """0 1 -3 +2 007 1_0 1.5 1. .5 1e3 1e-3 1e inf -inf NaN true FALSE null Null none abc a-b
    a.b /x/y a:b a\\,b a\\\\b \\= \\(x\\) \\ x $a %d * ? ??? | @ 1-2 infinity nullx""".split()
# Hydra's sweeper drops the quotes in choice(), and fails on text that needed them.
CHOICES = ["'1'", "'a b'", '"a=b"', "''", "${n}", "['x,y', 1]", "{a:'1'}"]
NOISE = [*" \t\n,:'\"\\$[]{}().=#-~+@&*!|>?", "${", "\\\\", ": ", "- "]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, make, least=0, most=3):
        return [make() for _ in range(self.random.randint(least, most))]

    def keys(self):
        return self.random.sample(KEYS, self.random.randint(0, 3))

    def mangled(self, text, probability=0.2):
        """Sometimes a slip of the keyboard, to probe the edges of a grammar."""
        if not self.chance(probability):
            return text
        at = self.random.randint(0, len(text))
        return text[:at] + self.pick("", *NOISE) + text[at + self.pick(0, 0, 1) :]

    def comma(self, items):
        return self.pick(",", ",", ", ", " , ").join(items)

    def path(self):
        return ".".join([self.pick(*KEYS), *self.some(lambda: self.pick(*KEYS, "0", "1"), 0, 1)])

    # YAML

    def scalar(self):
        if self.chance(0.7):
            return self.pick(*SCALARS)
        text = self.pick(*STRINGS)
        return self.pick(json.dumps(text, ensure_ascii=False), "'" + text.replace("'", "''") + "'")

    def flow(self, depth=2):
        if depth == 0 or self.chance(0.5):
            return self.scalar()
        if self.chance(0.5):
            return "[" + self.comma(self.some(lambda: self.flow(depth - 1))) + "]"
        return "{" + self.comma(f"{key}: {self.flow(depth - 1)}" for key in self.keys()) + "}"

    def yaml_value(self, indent):
        pad = " " * indent
        form = self.random.randrange(10)
        if form == 0:
            lines = self.some(lambda: self.pick("one", "two words", "", "  more", "# text"), 1)
            head = self.pick("|", ">") + self.pick("", "", "-", "+")
            return f" {head}\n" + "".join(f"{pad}  {line}\n" for line in ["first", *lines])
        if form == 1 and indent < 6:
            return "\n" + self.yaml_map(indent + 2)
        if form == 2 and indent < 6:
            return "\n" + "".join(self.some(lambda: f"{pad}-{self.yaml_value(indent + 2)}", 1))
        if form == 3:
            special = ["*m", "*s", "!!str 1", "!!str null", "!!float 1", "!!int '0x10'", "!!null x"]
            special += [r'"\N\_\L\x41\u00e9\e\/\ "', f"one\n{pad}  two", f'"one \\\n{pad}  two"']
            return f" {self.pick(*special)}\n"
        return f" {self.flow()}{self.pick('', '', '', ' # note', '  ')}\n"

    def yaml_map(self, indent):
        pad = " " * indent
        keys = self.keys() + self.some(lambda: self.pick("1", "1.0", "on", "'x y'", "a.b"), 0, 1)
        lines = [f"{pad}{key}:{self.yaml_value(indent)}" for key in keys]
        if self.chance(0.15):
            merged = self.pick("*m", "[*m, {a: 5, z: 6}]", "{b: 7}")
            lines.insert(self.random.randint(0, len(lines)), f"{pad}<<: {merged}\n")
        return "".join(lines)

    def yaml_case(self):
        text = "m: &m {a: 1, e: [2]}\ns: &s 1e-3\n" + self.yaml_map(0)
        text = self.pick("", "", "", "---\n", "\ufeff", "# top\n") + text
        text = self.pick(text, text, text.rstrip("\n"), text + "...\n", text.replace("\n", "\r\n"))
        return {"files": {"config.yaml": text}, "overrides": []}

    # Interpolation

    def reference(self):
        known = ["n", "s", "f", "z", "l", "m", "m.x", "m[x]", "l.0", "l[1]", "m.${k}", "[m].y.0"]
        odd = [self.path(), "." + self.path(), "..n", ".", "q", "n.x", "l.x", " n ", "r.x"]
        return "${" + self.pick(*(known if self.chance(0.8) else odd)) + "}"

    def argument(self, depth):
        form = self.random.randrange(8) if depth > 0 else 0
        if form == 1:
            quote = self.pick("'", '"')
            return quote + self.text(depth - 1).replace(quote, "\\" + quote) + quote
        if form == 2:
            return "[" + self.comma(self.some(lambda: self.argument(0))) + "]"
        if form == 3:
            pairs = [f"{key}{self.pick(':', ': ')}{self.argument(0)}" for key in self.keys()]
            return "{" + self.comma(pairs) + "}"
        if form == 4:
            return self.interpolation(depth - 1)
        return self.pick("", "", " ").join(self.some(lambda: self.pick(*WORDS), 1, self.pick(1, 2)))

    def interpolation(self, depth):
        if self.chance(0.5):
            return self.reference()
        key = self.pick("m", "m.x", "l", "q", "z", "none", ".a", "n.x", "r", "l.5", "m.y")
        call = self.pick(
            f"oc.select:{key}",
            f"oc.select:{key},{self.argument(depth)}",
            f"oc.select:none, {self.argument(depth)}",
            f"oc.env:{self.pick('CASE_SET', 'CASE_UNSET')},{self.argument(depth)}",
            f"oc.decode:'{self.argument(min(depth, 1))}'",
            f"oc.create:{self.pick(self.argument(depth), '${m}', '{x:${n}}', '[1,2]')}",
            f"oc.dict.{self.pick('keys', 'values')}:{self.pick(key, 'm', 'r')}",
            f"oc.deprecated:{key}",
            f"now:{self.pick('%Y-%m-%d', '%H:%M', '%f%z', '%-d %b', '%%f', '%c')}",
        )
        return "${" + call + "}"

    def text(self, depth):
        pieces = ["x", " ", "_", "\\", "\\\\", "$", "}", "\\${n}", "'", "é"]
        count = self.pick(1, 1, 2, 3)
        return "".join(
            self.interpolation(depth) if self.chance(0.65) else self.pick(*pieces)
            for _ in range(count)
        )

    def interpolation_case(self):
        fixed = "n: 3\ns: it's\nf: 1e-5\nz: null\nq: ???\nk: x\nl: [1, two]\nr: ${m}\n"
        fixed += "m: {x: true, y: ['${n}', '${..x}']}\n"
        value = json.dumps(self.mangled(self.text(2)), ensure_ascii=False)
        other = json.dumps(self.pick("1", self.reference()))
        text = self.pick(f"a: {value}\nb: {other}\n", f"a: {{a: {other}, b: {value}}}\n")
        return {"files": {"config.yaml": fixed + text}, "overrides": []}

    # ${eval:}

    def number(self, depth):
        if depth == 0 or self.chance(0.2):
            return self.pick(
                *"0 1 2 3 7 -5 10 0.1 2.5 -0.5 1e3 2.675 1e-7 True 0x10 1_0 1e308".split(),
                "123456789012345678901",
            )
        x, y, z = (self.number(depth - 1) for _ in range(3))
        small = self.pick("0", "1", "2", "3", "-1", "-2", "70")
        return self.pick(
            f"{x} {self.pick('+', '-', '*', '/', '//', '%')} {y}",
            f"({x}{self.pick('+', '-', '*', '/', '//', '%', '&', '|', '^')}{y})",
            f"({x}) {self.pick('**', '**', '<<', '>>')} {small}",
            f"{self.pick('-', '+', '~')}{x}",
            f"({x} {self.pick('<', '<=', '==', '!=', '>')} {y} {self.pick('and', 'or', '>=')} {z})",
            f"({x} if not {y} else {z})",
            f"{self.pick('int', 'float', 'abs', 'round', 'bool')}({x})",
            f"round({x}, {small})",
            f"{self.pick('min', 'max')}({x}, {y})",
            f"{self.pick('len', 'sum', 'max', 'any', 'all')}({self.sequence(depth - 1)})",
        )

    def sequence(self, depth):
        if depth == 0 or self.chance(0.3):
            items = self.comma(self.some(lambda: self.number(0), 1))
            return self.pick(f"[{items}]", f"[{items}]", f"({items},)", '"héllo"', "[]")
        x, y = self.sequence(depth - 1), self.sequence(depth - 1)
        bounds = ":".join(self.some(lambda: self.pick("", "1", "-1", "2", "-9", "9"), 2))
        return self.pick(
            f"{x} + {y}",
            f"{x} * {self.pick('2', '0', '-1')}",
            f"{x}[{bounds}]",
            f"{self.pick('list', 'tuple', 'sorted', 'str')}({x})",
            f"list(range({self.pick('3', '1, 4', '5, 0, -2')}))",
            f"divmod({self.number(0)}, {self.number(0)})",
        )

    def eval_case(self):
        expression = self.pick(
            self.number(3),
            self.number(2),
            self.sequence(2),
            f"{self.sequence(1)}[{self.pick('0', '-1', '2')}]",
            f"{self.sequence(1)} {self.pick('<', '==', 'in', 'not in')} {self.sequence(1)}",
            f"str({self.number(2)})",
        )
        return {"files": {"config.yaml": f"a: ${{eval:'{expression}'}}\n"}, "overrides": []}

    # Overrides

    def element(self, depth):
        form = self.random.randrange(9) if depth > 0 else self.pick(0, 0, 1)
        if form == 1:
            quote = self.pick("'", '"')
            return quote + self.pick(*STRINGS, "\\\\", "\\" + quote, "${n}", "\\${n}") + quote
        if form in (2, 3):
            return "[" + self.comma(self.some(lambda: self.element(depth - 1))) + "]"
        if form == 4:
            keys = self.some(lambda: self.pick(*KEYS, "1", "1.0", "true", "a b", "a\\:b"))
            return "{" + self.comma(f"{key}:{self.element(depth - 1)}" for key in keys) + "}"
        if form == 5:
            cast = self.pick("int", "float", "str", "bool", "sort")
            return f"{cast}({self.pick('', '', '', 'value=')}{self.element(depth - 1)})"
        return self.pick("", " ").join(self.some(lambda: self.pick(*WORDS, "${n}"), 1, 2))

    def value_case(self):
        override = self.mangled("a=" + self.element(2), 0.3)
        return {"files": {"config.yaml": "n: 3\na: 0\n"}, "overrides": [override]}

    def sweep(self):
        items = self.comma(self.some(lambda: self.element(self.pick(0, 0, 1)), 1))
        numbers = self.comma(self.some(lambda: self.pick("3", "1", "2.5", "-1", "true"), 2))
        span = self.pick("3", "1,4", "4,1,-1", "0,1,0.3", "0,0.7,0.1", "1,0,step=-0.35", "0,7,3")
        reverse = self.pick("", ",reverse=true")
        return self.pick(
            items,
            f"choice({self.comma(self.some(lambda: self.pick(*WORDS, *CHOICES), 1))})",
            f"range({span})",
            f"sort({numbers}{reverse})",
            f"sort(range({span}){reverse})",
            f"{self.pick('int', 'float', 'str', 'bool')}({self.pick(numbers, 'range(1,3)')})",
            f"tag(x,y,choice({numbers}))",
        )

    def sweep_case(self):
        files = {f"g/{name}.yaml": f"is: {name}\n" for name in ("x1", "x2", "y")}
        files["config.yaml"] = "defaults: [g: y]\nn: 3\na: 0\n"
        globs = ["glob(*)", "glob(x*)", "glob(*,exclude=x?)", "glob([y,*1])", "x1,y", "[x1,y],x2"]
        extra = self.pick([], [], ["g=" + self.pick(*globs)], ["+b=1,2"], ["n=4"], ["a=5"])
        return {"files": files, "overrides": ["a=" + self.sweep(), *extra], "multirun": True}

    # Merging, defaults lists and edits

    def tree(self, depth, mark):
        if depth == 0 or self.chance(0.3):
            if self.chance(0.1):
                return "${" + self.pick(*KEYS) + "}"
            return self.pick(mark, mark, mark, 1, None, "???", [mark, {"a": 1}])
        return {key: self.tree(depth - 1, mark) for key in self.keys()}

    def edit(self):
        value = self.pick("5", "x", "null", "???", "[1]", "{a:9}", "{c:{d:???}}", "{}", "${a}")
        action = self.pick("", "+", "++", "++", "~", "~")
        bare = action == "~" and self.chance(0.7)
        return action + self.path() + ("" if bare else "=" + value)

    def edit_case(self):
        files = {
            f"{name}.yaml": {key: self.tree(2, name) for key in KEYS} for name in ("base", "config")
        }
        files["config.yaml"] = self.pick(
            {"defaults": ["base"], **files["config.yaml"]}, files["config.yaml"]
        )
        files = {name: json.dumps(content) for name, content in files.items()}
        return {"files": files, "overrides": self.some(self.edit, 0, 2)}

    def package(self):
        names = ["p", "p.q", "_global_", "_global_.p", "_here_", "", "_group_", "g"]
        return "@" + self.pick(*names) if self.chance(0.2) else ""

    def default(self, group):
        """An item for a config in `group`, naming only later groups so that lists end."""
        later = {"": ["g", "g", "h", "h", "k", "g/s"], "g": ["s", "s", "/h", "/k"], "g/s": ["/k"]}
        target = self.pick(*later.get(group, ["/k"]))
        if self.chance(0.25):
            return self.pick(f"{target}/{self.pick('x', 'y')}", "/shared") + self.package()
        option = self.pick(*"xxxxyyyy", None, ["x", "y"], "absent", "???", "${g}", "${h}")
        keyword = "optional " if option == "absent" or self.chance(0.1) else ""
        return {keyword + target + self.package(): option}

    def config(self, group, name):
        mark = f"{group}/{name}"
        content = {key: self.pick(mark, {self.pick(*KEYS): mark}) for key in self.keys()[:2]}
        header = self.pick("_global_", "_global_", "p", "g.p") if self.chance(0.25) else ""
        if name == "config" or (group != "k" and name != "shared" and self.chance(0.35)):
            items = self.some(lambda: self.default(group), 0, 3 if name == "config" else 2)
            if self.chance(0.5):
                items.insert(self.random.randint(0, len(items)), "_self_")
            if self.chance(0.15):
                items.append({f"override {self.pick('/g', '/h', '/k', 's')}{self.package()}": "y"})
            content["defaults"] = items
        return (f"# @package {header}\n" if header else "") + json.dumps(content)

    def defaults_case(self):
        places = [("", "config"), ("", "shared")]
        places += [(group, name) for group in ("g", "g/s", "h", "k") for name in "xy"]
        files = {f"{g}/{name}.yaml".lstrip("/"): self.config(g, name) for g, name in places}

        def choose():
            group = self.pick("g", "h", "k", "g/s") + self.package()
            option = self.pick("x", "y", "y", "[y,x]", "{a:1}")
            return self.pick(f"{group}={option}", f"+{group}={option}", f"+{group}=x", f"~{group}")

        return {"files": files, "overrides": self.some(choose, 0, self.pick(0, 1, 2))}


FAMILIES = ["yaml", "interpolation", "eval", "value", "sweep", "edit", "defaults"]


def make_case(family, number):
    """The same case for the same two arguments."""
    case = getattr(Generator(f"{family}/{number}"), family + "_case")()
    return {"name": f"{family}/{number}", **case}
