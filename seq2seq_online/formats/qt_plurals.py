"""Qt's plural rules. A file states none, and they are not CLDR's: Turkish has one form."""

from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.plurals import Rule, stated_rule

_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"
_ONE = "n%10==1 && n%100!=11"
# The number of forms, the formula, and the languages. All others have one form.
_RULES = [
    (
        2,
        "n!=1",
        "aa ab af am as ay az ba bg bn ca co da de el en eo es et eu fi fo fur fy gl gu ha he hi "
        "ia ie it ka kk kl km kn ks ku kw ky la lb lg ln lo mg ml mn mr nb ne nl nn no oc or pa "
        "ps pt_PT qu rm rn rw sd si sn so sq ss st sv sw ta te tg tk tn to ts ug ur uz vo wo xh "
        "yi zu",
    ),
    (2, "n>1", "br fil fr hy pt ti wa"),
    (2, f"{_ONE} ? 0 : 1", "is"),
    (3, f"{_ONE} ? 0 : {_FEW} ? 1 : 2", "be bs hr ru sr uk"),
    (3, "n==1 ? 0 : n>=2 && n<=4 ? 1 : 2", "cs sk"),
    (3, "n==1 ? 0 : n==2 ? 1 : 2", "dv ga gv ik iu mi sa se sm"),
    (3, f"{_ONE} ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2", "lt"),
    (3, f"{_ONE} ? 0 : n!=0 ? 1 : 2", "lv"),
    (3, "n%10==1 ? 0 : n%10==2 ? 1 : 2", "mk"),
    (3, f"n==1 ? 0 : {_FEW} ? 1 : 2", "pl"),
    (3, "n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2", "ro"),
    (4, "n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>2 && n<20 ? 2 : 3", "gd"),
    (4, "n==1 ? 0 : n==0 || (n%100>=1 && n%100<=10) ? 1 : n%100>=11 && n%100<=19 ? 2 : 3", "mt"),
    (4, "n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3", "sl"),
    (5, "n==0 ? 0 : n==1 ? 1 : n>=2 && n<=5 ? 2 : n==6 ? 3 : 4", "cy"),
    (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5", "ar"),
]
_BY_LANGUAGE = {code: (size, rule) for size, rule, codes in _RULES for code in codes.split()}


def rule_of(language: str) -> Rule:
    parsed = parse(language)
    code = parsed.language if parsed else ""
    if parsed and code == "pt" and parsed.territory not in (None, "BR"):
        code = "pt_PT"
    size, formula = _BY_LANGUAGE.get(code or "", (1, "0"))
    rule = stated_rule(f"nplurals={size}; plural={formula};")
    assert rule
    return rule
