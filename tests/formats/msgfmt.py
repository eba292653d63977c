"""GNU gettext's own verdicts, and format strings of every syntax to ask it about."""

import re
import shutil
import subprocess

import pytest

from seq2seq_online.formats.po_syntax import quoted

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")

DIRECTIVES = {
    "c": "%s %d %i %u %5.2f %% %lu %ld %*d %'d %<PRIu64> %zu %1$s %2$d %2$s %m %c %x %.*s %ls %Lf",
    "objc": "%@ %d %s %1$@ %2$d %%",
    "python": "%(a)s %(b)d %(b)s %(a)r %% %s %d %r %.2f %*d %(c)5.1f %.0s",
    "python-brace": "{a} {b} {b:>3} {{ }} {c.d} {0} {1} {e[0]} {}",
    "java": "{0} {1} {1,number} {0,date,short} '' '{' {1,number,#.#} {0,choice,0#no|1#{1}}",
    "java-printf": "%s %d %1$s %2$d %n %% %,d %.2f %x %tY %b",
    "csharp": "{0} {1} {1:N} {2,-5} {{ }}",
    "javascript": "%s %d %j %f %1$s %2$d %% %x",
    "php": "%s %d %'x5d %1$s %2$d %2$s %% %.2f %u",
    "perl": "%s %d %1$s %2$d %% %ld %.2f %*d %x",
    "perl-brace": "{a} {b} {c_1}",
    "sh": "$a ${b} ${a} $c_1",
    "awk": "%s %d %1$s %2$d %% %5.2f %c %u",
    "lua": "%s %d %q %5.2f %% %c %x",
    "tcl": "%s %d %1$s %2$d %% %hd %ld %u",
    "ruby": "%s %d %{a} %{b} %<a>s %<b>d %1$s %2$d %% %<c>.2f %p",
    "elisp": "%s %d %S %% %1$s %2$d %.2f %c",
    "librep": "%s %d %S %% %1$s %2$d %x",
    "boost": "%1% %2% %s %d %1$s %2$d %% %|1$5| %|5|",
    "object-pascal": "%s %d %0:s %1:d %% %.2f %x",
    "gcc-internal": "%s %d %qs %qD %< %> %1$s %2$d %% %wu %.*s %qT",
    "gfc-internal": "%s %d %L %C %1$s %2$d %%",
    "qt": "%1 %2 %L3 %12 %3",
    "qt-plural": "%n %Ln %1",
    "kde": "%1 %2 %3 %4",
    "kde-kuit": "%1 %2 <b>%3</b> <nl/> &amp;",
    "smalltalk": "%1 %2 %%",
    "ycp": "%1 %2 %%",
    "lisp": "~A ~D ~% ~S ~:P ~{~A~} ~2D",
    "scheme": "~A ~D ~% ~S ~{~A~}",
    "c++": "{} {0} {1} {:d} {{",
    "rust": "{} {0} {a} {:>3} {{",
    "go": "%s %d %v %[1]s %[2]d %%",
    "d": "%s %d %%",
    "modula2": "%s %u %%",
}


def entry(flag, singular, plural="", texts=("",)):
    lines = [f"#, {flag}-format"] * bool(flag) + [f"msgid {quoted(singular)}"]
    if not plural:
        return "\n".join([*lines, f"msgstr {quoted(texts[0])}\n\n"])
    forms = [f"msgstr[{n}] {quoted(text)}" for n, text in enumerate(texts)]
    return "\n".join([*lines, f"msgid_plural {quoted(plural)}", *forms, "\n"])


def sentence(generator, flag, word):
    words = [word, *generator.choices(DIRECTIVES[flag].split(), k=generator.randrange(4))]
    return " ".join(generator.sample(words, len(words)))


def garbled(generator, flag, text):
    """As it is, or shuffled, or with a word lost or replaced, or with a stray character."""
    words, way = text.split(" "), generator.randrange(6)
    at = generator.randrange(len(words))
    if way == 0:
        generator.shuffle(words)
    elif way == 1:
        words[at] = "y"
    elif way == 2:
        words[at] = generator.choice(DIRECTIVES[flag].split())
    elif way == 3:
        cut = generator.randrange(len(words[at]) + 1)
        words[at] = words[at][:cut] + generator.choice("%{}$~'\"\\<&é1s ") + words[at][cut:]
    return " ".join(words)


def complaints(path, *options):
    """What `msgfmt -c` rejects, by line."""
    command = ["msgfmt", "-c", *options, "-o", path.with_suffix(".mo"), path]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    found = re.findall(r"(?m)^.*?\.pot?:(\d+):(?:\d+:)? (?!warning)(.*)", result.stderr)
    assert bool(found) == bool(result.returncode), result.stderr
    return {int(line): message for line, message in found}
