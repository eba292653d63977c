import pytest
import re2

from seq2seq_online.grammar.placeholders import COUNT, IN_TURN
from seq2seq_online.grammar.spans import find_spans

SYNTAXES = {
    "C": "%s %5d %-10s %.2f %lld %zu %2$s %*d %.*s %#x %+d %'d %02hhx %I64d %<PRIu64> %% %m %Lf",
    "Python": "%(name)s %(n)05.1f %(a-b)r {} {0} {a.b[0]!r:>{width}} $name ${name}",
    "Java": "{0} {0,number,#.##} {1,date,short} %,d %1$tY %tB %<tm %n",
    ".NET and Windows": "{0:N2} {0,-10} %1!s! %2!lu! %APPDATA% %ProgramFiles%",
    "Qt, KDE and Boost": "%1 %12 %L1 %n %Ln %1% %|1$5|",
    "Apple and Android": r"%@ %1$@ %#@files@ %1$#@n@ %1$.1f \(name) ^1",
    "Go and Rust": "%v %+v %#v %[1]d %6.2f {{.Name}} {:?} {name:>8.2}",
    "PHP, Pascal and GCC": "%'*10s %'.10d %0:s %1:8.2f %qs %qD %q+D %<const%> $user->name",
    "Lisp": "~a ~S ~D ~10,2F ~:P ~% ~ts",
    "Ruby": "%{count} %<name>s %<price>.2f %<name> #{name}",
    "Symfony": "%min% %n% %id% %count% %user.name% %first-name% %a_b% %größe%",
    "Laravel": ":n :id :attribute :Attribute :NAME :first_name",
    "Drupal": "@name @n @site-name %name %id %site %date %user_name !url [node:title]",
    "JavaScript": "{{count}} {{{raw}}} $t(a.b) __name__ __a_b__ @:a.b @.lower:a @:(a.b) {$PH}",
    "templates": "{{#if}} {{/if}} {%endif%} <%=x%> [%x%] @@x@@ @VERSION@ ##x## *|FNAME|* <<1>>",
    "Chrome and Mozilla": "$NAME$ $user_1$ %S %1$S &brand.name; {-brand}",
    "LibreOffice": "$(ARG1) %PRODUCTNAME %ARG1 $[officename] $name$",
    "strftime": "%Y %-d %_H %^a %Ey %OB %:z",
    "others": "[X12X] [_1] [quant,_1,file]",
}


def placeholders(text):
    return [span.text.lstrip("-") for span in find_spans(text) if span.kind == "placeholder"]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("frame", ["Use ◊ here", "Use (◊).", "◊, then", "値は◊です"])
def test_each_syntax_is_found_whole(syntax, frame):
    each = SYNTAXES[syntax].split()
    assert [placeholders(frame.replace("◊", one)) for one in each] == [[one] for one in each]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi {{ user.name | upper }} and { $n }", ["{{ user.name | upper }}", "{ $n }"]),
        ("%d%% of %lu%%", ["%d", "%%", "%lu", "%%"]),
        ("%s%.2f or %s%s or %s-%s", ["%s", "%.2f", "%s", "%s", "%s", "%s"]),
        ("%dx%d, %dpx, %02dh, %1px", ["%d", "%d", "%d", "%02d", "%1"]),
        ("%sLearn more%s", ["%s", "%s"]),
        ("%min%-%max% or :min-:max", ["%min%", "%max%", ":min", ":max"]),
        ("%PRODUCTNAME%PRODUCTVERSION", ["%PRODUCTNAME", "%PRODUCTVERSION"]),
        ("Hello $name. Bye", ["$name"]),
    ],
)
def test_a_placeholder_ends_where_its_syntax_does(text, expected):
    assert placeholders(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "100%-compatible, 20% off, 5% of 10%, 5%-10%",
        "It rose by 5%.Then it fell 3%, a lot",
        "<b>50%</b> or 50%<br>more",
        "$5, US$ 20 or $1,000.50 at 10:30",
        "Note: stop!Now, meet @ home, see:this",
        "Write to help@example.org",
        "Save ~as, ~Open, Dat~a, ~5 km",
        "C# and F#, x^2, [sic], snake_case_name",
    ],
)
def test_prose_has_none(text):
    assert placeholders(text) == []


def test_only_those_without_a_name_or_number_go_in_turn():
    in_turn = ["%s", "%-5.2f", "%lld", "%@", "{}", "{:>5}", "~a", "{% if a %}", "{{/if}}"]
    free = ["%1$s", "%(a)s", "%1", "%min%", "%name", "{0}", "{{a}}", "%[1]d", "%%"]
    assert [each for each in in_turn + free if re2.fullmatch(IN_TURN, each)] == in_turn


def test_counts_are_told_from_names():
    counts = ["%d", "%1$d", "%(count)s", "%count%", ":count", "{{ fileCount }}", "{n}", "%n"]
    names = ["%s", "{account}", "{country}", "%name", "{{ name }}"]
    assert [each for each in counts + names if re2.fullmatch(COUNT, each)] == counts
