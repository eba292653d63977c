import random
import time

import pytest

from seq2seq_online import problems

FILES = "{n, plural, one {# file in {dir}} other {# files in {dir}}}"
WHO = "{g, select, male {He left} female {She left} other {They left}}"

SOUND = [
    ("100%-compatible", "compatible al 100 %"),
    ("100% safe", "100%ig sicher"),
    ("Save 50% now", "Şimdi %50 kazanın"),
    ("Terms &amp; conditions", "Términos y condiciones"),
    ("%B %d, %Y", "%d de %B de %Y"),
    ("%s has %d", "%2$d chez %1$s"),
    ("{} has {}", "{1} chez {0}"),
    ("%1 of %2", "%2 の %1 (%1)"),
    ("%(a)s of %(b)s", "%(b)s из %(a)s"),
    ("%dx%d, %d%%", "%d × %d, %d %%"),
    ("%1% done", "%1 % faits"),
    ("See %sour guide%s", "Siehe %sunser Handbuch%s"),
    ("New @type content", "Neuer @type-Inhalt"),
    ("Error: file", "エラー:file"),
    ("$1 moved $2", "$2 déplacé par $1"),
    ("It costs $5 or 1,250.50 euros.", "Cela coûte 5 $ ou 1 250,50 euros."),
    ("Page 25 of 1,000", "صفحة ٢٥ من ١٬٠٠٠"),
    ("Files in May", "5月のファイル"),
    ("1 file", "Un fichier"),
    ("Is it over?", "هل انتهى؟"),
    ("Save it now?", "今すぐ保存しますか。"),
    ("Name:", "名前："),
    ("&Save as...", "名前を付けて保存(&S)…"),
    ("_Name:", "名前：(_N)"),
    ("&Save", "Enre&gistrer"),
    ("Pre_view", "_Aperçu"),
    ('Open "it" (now).', "Ouvrez « ceci » （vite）."),
    ('<a href="x" title="Help">Go</a><br>', "<a href='x' title='Aide'>Va</a><br />"),
    ("<b>A</b> <i>B</i>", "<i>D</i> <b>C</b>"),
    ("<No name>", "<Без имени>"),
    ("Cannot open `%s'", "Impossible d’ouvrir « %s »"),
    ("Google Chrome", "Google Chrome"),
    ("{0,choice,0#no files|1#files}", "{0,choice,0#aucun fichier|1#fichiers}"),
    (FILES, "{dir} に {n, number} 個"),
    (FILES, "{n, plural, one {# файл в {dir}} few {# файла в {dir}} other {{n} файлов в {dir}}}"),
    (FILES, "{n, plural, two {ملفان في {dir}} other {# ملف في {dir}}}"),
    (FILES, "Dans l''{dir} : {n, plural, =0 {rien} other {# d'entre eux}}"),
    ("{n, plural, =1 {1 file} other {# files}} left.", "{n, plural, other {残り # 個。}}"),
    ("{n} files", "{n, plural, one {# файл} other {# файлов}}"),
    (WHO, "{g, select, other {Ayrıldı}}"),
    ("\x1b[1mBold\x1b[0m text", "Texte \x1b[1mgras\x1b[0m"),
    (r"It isn\'t here", r"Ce n\'est pas l’endroit"),
    ("&lt;b&gt;Bold&lt;/b&gt; text", "Texte &lt;b>gras&lt;/b>"),
    ("Setup\n=====", "Installation\n============"),
    ("", ""),
]
BREAKING = [
    ("Open %s", "Ouvrir", "placeholder"),
    ("Open", "Ouvrir %s", "placeholder"),
    ("Open %s", "Ouvrir %s %s", "placeholder"),
    ("%s has %d", "%d chez %s", "placeholder"),
    ("%s has %d", "%1$d chez %2$s", "placeholder"),
    ("%s has %d", "%2$d chez %s", "placeholder"),
    ("From %min% up", "Dès %men%", "placeholder"),
    ("Hi :name", "Salut :nom", "placeholder"),
    ("On %site", "En %sitio", "placeholder"),
    ("$1 moved $2", "$1 a déplacé 2", "placeholder"),
    ("%d%% done", "%d % faits", "placeholder"),
    ("Hi {name}", "Salut {name}}", "placeholder"),
    ("About &brandName;", "À propos", "placeholder"),
    ("Run `go %s`", "Lancez `go`", "placeholder"),
    ("%B %d, %Y", "%d de %B", "placeholder"),
    ("{% if a %}A{% endif %}", "{% endif %}B{% if a %}", "placeholder"),
    ("<0>Go</0>", "Va</0>", "tag"),
    ("Go", "<b>Va</b>", "tag"),
    ('<a href="x">Go</a>', '<a href="y">Va</a>', "tag"),
    ("<b><i>Go</i></b>", "<b><i>Va</b></i>", "tag"),
    ("[b]Go[/b]", "[/b]Va[b]", "tag"),
    ("Go <file>", "Va", "tag"),
    ("A &amp; B", "C & D", "tag"),
    (FILES, "{n, plural, one {# dans {dir}} other {# ici}}", "placeholder"),
    (FILES, "{n, plural, one {un dans {dir}} other {des dans {dir}}}", "placeholder"),
    (FILES, "{k, plural, other {{n} dans {dir}}}", "placeholder"),
    (FILES, "{n, plural, one {# dans {dir}}}", "icu"),
    (FILES, "{n, plural, un {# dans {dir}} other {# dans {dir}}}", "icu"),
    (FILES, "{n, pluriel, one {# dans {dir}} other {# dans {dir}}}", "icu"),
    (FILES, "{n, plural, other {# dans {dir}}", "icu"),
    (FILES, "{n, plural, other {{n, nombre} dans {dir}}}", "icu"),
    (FILES, "{n, plural, other {# dans l'{dir}}}", "icu"),
    (WHO, "{g, select, homme {Parti} female {Partie} other {Partis}}", "icu"),
    ("The {item}", "L'{item}", "icu"),
    ("Can''t open {0}", "Impossible d'ouvrir {0}", "icu"),
    ("cart.checkout.button", "panier.bouton", "literal"),
    ("ltr", "ltrás", "literal"),
    ("See the [guide](docs/a.md)", "Voir le [guide](doco/a.md)", "markup"),
    ("See the [guide](docs/a.md)", "Voir le guide](docs/a.md)", "bracket"),
    ("Set ``debug`` now", "Réglez `debug`` vite", "markup"),
    ("Call :func:`go` now", "Appelez :func:`va` vite", "markup"),
    ("Set `debug` now", "Réglez `debug vite", "markup"),
    ("A **big** one", "Un **gros", "markup"),
    ("\x1b[1mBold\x1b[0m text", "Texte \x1b [ 1m gras\x1b[0m", "escape"),
    (r"\e[1;31mError\e[0m", r"\e[1;31mErreur\e[ 0m", "escape"),
    (r"It isn\'t ready", "Ce n'est pas prêt", "escape"),
    ("&lt;b&gt;Bold&lt;/b&gt; text", "Texte &lt;b&gt;gras&lt;/g&gt;", "tag"),
    ("Go", " ", "blank"),
]
LESSER = [
    ("Wait 15 days", "Attendez 51 jours", "number"),
    ("Wait 5 days", "Attendez des jours", "number"),
    ("Wait", "Attendez 30 jours", "number"),
    ("Add 1.05", "Ajoutez 1,5", "number"),
    ("Set to -5", "Réglez à 5", "number"),
    ("%I:%M %p", "%H:%M", "placeholder"),
    ("&Save", "Enregistrer", "mark"),
    ("_Open %(a_b)s", "Ouvrir %(a_b)s", "mark"),
    ("Extract to…", "Extraire vers", "ending"),
    ("Name:", "Nom", "ending"),
    ("Is it over?", "C’est fini.", "ending"),
    ("The file was saved.", "Le fichier a été", "ending"),
    ("A name (any) here", "Un nom (libre ici", "bracket"),
    ('Say "yes" now', "Dites « oui vite", "bracket"),
    ("Save the %s file", "Save the %s file", "untranslated"),
    (FILES, FILES, "untranslated"),
    ("{{PLURAL:$1|file|files}} ok", "{{PLURAL:$1|file|files}} bon", "untranslated"),
    ("A **big** one", "Un gros", "markup"),
    ("See https://a.org/help", "Voir https://a.org/aide", "literal"),
    ("Edit /etc/app.conf", "Modifiez /etc/appli.conf", "literal"),
    ("Images (*.png *.jpg);;All (*)", "Photos (*.png);;Tous (*)", "literal"),
    ("Use <code>ffi_prep</code>", "Prenez <code>ffi</code>", "literal"),
    ("%d%% done", "%d faits", "placeholder"),
    ("Setup\n=====", "Installation\n=====", "markup"),
    (r"Hi\nthere", "Salut toi", "escape"),
]


def kinds(*arguments, **more):
    return [(each.kind, each.breaks) for each in problems(*arguments, **more)]


@pytest.mark.parametrize(("source", "translation"), SOUND)
def test_what_a_good_translator_does_is_no_problem(source, translation):
    assert problems(source, translation) == []


@pytest.mark.parametrize(("source", "translation", "kind"), BREAKING)
def test_what_would_break_a_program_comes_first(source, translation, kind):
    assert kinds(source, translation)[:1] == [(kind, True)]


@pytest.mark.parametrize(("source", "translation", "kind"), LESSER)
def test_a_lesser_fault_is_named_and_breaks_nothing(source, translation, kind):
    assert kinds(source, translation) == [(kind, False)]


def test_a_message_names_what_is_missing_and_what_is_added():
    assert list(map(str, problems("From %min% up", "Dès %men%"))) == [
        "It lacks %min% and adds %men%."
    ]


def test_a_message_spells_out_a_code_that_a_terminal_would_obey():
    assert str(problems("\x1b[2JGo", "Va")[0]) == r"It lacks \033[2J."


def test_a_cut_and_a_length_are_problems():
    assert kinds("Open %s", "Ouvrir", cut=True) == [("cut", True)]
    assert kinds("Save as", "Guardar como", max_length=11) == [("length", False)]
    assert kinds("<g1>Save</g1> as", "<g1>Guardar</g1> como", max_length=12) == []


def test_any_text_can_be_checked_and_its_copy_breaks_nothing():
    parts = [*"%{}<>&'\"#$:_[]()\\`*-/ \n1é\ud800\0", "s", "d", "ab", "{n, plural, other {", "}}"]
    parts += ["<b>", "</b>", "&amp;", "%1$s", "$1", "://"]
    chance = random.Random(0)
    for _ in range(1000):
        one, other = ("".join(chance.choices(parts, k=chance.randrange(12))) for _ in range(2))
        assert all("\n" not in each.message for each in problems(one, other))
        assert not any(each.breaks for each in problems(one, one)), one


@pytest.mark.parametrize("part", ["{n, plural, other {", "<b>", "1 ", "]("])
def test_a_long_or_deep_translation_is_checked_quickly(part):
    start = time.process_time()
    assert problems("Open the {n} files.", part * 3000)
    assert time.process_time() - start < 2
