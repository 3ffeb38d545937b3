"""The usual words of requirements documents in German, Spanish, French, Portuguese, Japanese and Chinese.

A document's structure shows its phases and tasks in any language. Words are needed to recognise the lists that are
not work, such as non-goals and risks.
"""


def _any_of(*languages: str) -> str:
    """A pattern for a whole heading."""
    return f"(?:{'|'.join(languages)})$"


NON_GOALS = _any_of(
    r"nicht[- ]?ziele?|abgrenzung(?:skriterien)?|nicht (?:im umfang|enthalten)|au(?:ß|ss)erhalb des (?:umfangs|scopes)",
    r"fuera del? alcance|no[- ]objetivos|exclusiones",
    r"hors (?:du )?p[ée]rim[èe]tre|non[- ]objectifs",
    r"fora d[eo] escopo|n[ãa]o[- ]objetivos",
    r"対象外|スコープ外|範囲外|非目標|やらないこと",
    r"非目标|范围外|不在范围内",
)
REFERENCE = _any_of(
    r"inhalt(?:sverzeichnis)?|glossar|quellen|referenzen|offene (?:fragen|punkte)|änderungs(?:historie|verlauf)",
    r"[íi]ndice|(?:tabla de )?contenidos?|glosario|referencias|preguntas abiertas|historial de cambios",
    r"sommaire|table des mati[èe]res|glossaire|r[ée]f[ée]rences|questions ouvertes",
    r"sum[áa]rio|gloss[áa]rio|refer[êe]ncias|quest[õo]es em aberto",
    r"目次|用語集|用語定義|参考(?:資料|文献)|未決事項|(?:改訂|変更)履歴",
    r"目录|术语表?|参考资料|待定问题|修订记录",
)
ASIDE = _any_of(
    r"risiken|annahmen|(?:rand|rahmen)bedingungen|abhängigkeiten|hinweise|anmerkungen",
    r"riesgos|supuestos|restricciones|dependencias|notas",
    r"risques|hypoth[èe]ses|contraintes|d[ée]pendances",
    r"riscos|premissas|restri[çc][õo]es|depend[êe]ncias",
    r"リスク|前提(?:条件)?|制約(?:条件|事項)?|備考",
    r"风险|假设|约束(?:条件)?|备注",
)
BACKGROUND = _any_of(
    r"einleitung|einführung|(?:projekt)?(?:überblick|übersicht|ziele?)|zielsetzung|hintergrund|ausgangslage|zweck"
    r"|zusammenfassung|zielgruppen?|technologien|nicht[- ]?funktionale anforderungen",
    r"introducci[óo]n|resumen|objetivos?|contexto|antecedentes|prop[óo]sito|alcance|(?:descripci|visi)[óo]n general"
    r"|p[úu]blico objetivo|tecnolog[íi]as|(?:requisitos|requerimientos) no funcionales",
    r"pr[ée]sentation|objectifs?|contexte|p[ée]rim[èe]tre|public cible|exigences non fonctionnelles",
    r"introdu[çc][ãa]o|vis[ãa]o geral|resumo|escopo|p[úu]blico[- ]alvo|requisitos n[ãa]o[- ]funcionais",
    r"はじめに|(?:プロジェクト|システム)?(?:概要|背景|目的|目標)|背景と目的|対象ユーザー?|技術スタック|非機能要件",
    r"(?:项目)?(?:简介|概述|背景|目标)|引言|目标用户|技术栈|非功能性?需求",
)
ACCEPTANCE = _any_of(
    r"(?:abnahme|akzeptanz|erfolgs)kriteri(?:en|um)",
    r"criterios? de (?:aceptaci[óo]n|[ée]xito)",
    r"crit[èe]res? d[’']acceptation|crit[èe]res? de succ[èe]s",
    r"crit[ée]rios? de (?:aceita[çc][ãa]o|aceite|sucesso)",
    r"(?:受け?入れ?|完了|検収)(?:基準|条件)",
    r"验收(?:标准|条件)",
)
PHASE = "meilenstein|etappe|fase|etapa|hito|[eé]tape|jalon|marco|этап|фаза"
TASK = "aufgabe|tarea|t[âa]che|tarefa|タスク|任务"
DEPENDS_ON = "|".join(
    [
        r"hängt ab von|abhängig von|abhängigkeit(?:en)?|voraussetzung(?:en)?",
        r"depende de|depend[eê]ncias?",
        r"d[ée]pend de|d[ée]pendances?",
        r"依存(?:関係|先|タスク)?|依赖(?:于|项)?",
    ]
)
