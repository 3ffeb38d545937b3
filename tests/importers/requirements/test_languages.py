"""Requirements documents that are not in English."""

import pytest

from collab.importers.requirements.reading import read_outline

GERMAN = """\
# Lastenheft: Vereinsverwaltung

## Inhaltsverzeichnis

1. [Einleitung](#1-einleitung)
2. [Grundlagen](#2-grundlagen)
3. [Mitglieder](#3-mitglieder)

## 1. Einleitung

Der Verein verwaltet seine Mitglieder bisher in Tabellen. Das soll sich ändern.

## 2. Grundlagen

- Datenbank einrichten
- Anmeldung mit E-Mail und Passwort
  - Passwörter werden gehasht gespeichert
  - Sperre nach fünf Fehlversuchen

## 3. Mitglieder

- Mitglieder anlegen und bearbeiten
- Beiträge per Lastschrift einziehen

### Abnahmekriterien

- Ein Mitglied ist in einer Minute angelegt

## 4. Nicht-Ziele

- Eine mobile App

## 5. Risiken

- Die Bank ändert ihre Schnittstelle
"""
SPANISH = """\
# Requisitos: Biblioteca

## 1. Introducción

La biblioteca necesita un sistema para los préstamos.

## 2. Objetivos

- Reducir las colas

## 3. Requisitos funcionales

### 3.1 Catálogo

- Dar de alta libros
- Buscar por autor

### 3.2 Préstamos

1. Prestar un libro
2. Devolver un libro

#### Criterios de aceptación

- El préstamo dura 14 días

## 4. Fuera de alcance

- Libros electrónicos
"""
JAPANESE = """\
# 要件定義書：在庫管理

## 目次

- 概要
- 基盤

## １．概要

倉庫の在庫を管理する。

## ２．基盤

・データベースを構築する
・ログイン機能を作る

## ３．入出庫

- 入庫を登録する
- 出庫を登録する

### 受け入れ基準

- 在庫数が一致する

## ４．対象外

- スマートフォン対応
"""


def shape(text):
    return {stage.title: [item.title for item in stage.items] for stage in read_outline(text).phases}


@pytest.mark.parametrize(
    ("text", "phases", "first", "criterion"),
    [
        (GERMAN, ["Grundlagen", "Mitglieder"], "Datenbank einrichten", "Ein Mitglied ist in einer Minute angelegt"),
        (SPANISH, ["Catálogo", "Préstamos"], "Dar de alta libros", "El préstamo dura 14 días"),
        (JAPANESE, ["基盤", "入出庫"], "データベースを構築する", "在庫数が一致する"),
    ],
    ids=["de", "es", "ja"],
)
def test_numbered_chapters_with_lists_of_work_are_phases(text, phases, first, criterion):
    stages = read_outline(text).phases
    assert [(stage.title, len(stage.items)) for stage in stages] == [(title, 2) for title in phases]
    assert (stages[0].items[0].title, stages[1].criteria[0].text) == (first, criterion)


@pytest.mark.parametrize(
    "heading",
    ["Meilenstein {}: X", "Hito {} – X", "Vaihe {}: X", "Bước {}", "第{}章 X", "{}.基盤", "{}. Ενότητα", "{}) Bölüm"],
)
def test_structure_alone_is_enough(heading):
    text = f"# T\n## Sisällys\n- [a](#a)\n## {heading.format(1)}\n- a\n- b\n## {heading.format(2)}\n- [x] c\n- prose"
    assert [[item.title for item in stage.items] for stage in read_outline(text).phases] == [["a", "b"], ["c"]]


def test_task_headings_are_no_phases():
    assert shape("# T\n## Aufgabe 1: Suche\n- schnell\n## Aufgabe 2: Kasse\n- sicher") == {
        "Tasks": ["Aufgabe 1: Suche", "Aufgabe 2: Kasse"]
    }


@pytest.mark.parametrize("headings", [("1. Target users", "2. Functional requirements"), ("Option 1", "Option 2")])
def test_numbers_that_give_no_order_of_work_make_no_phases(headings):
    assert list(shape("# T\n## {}\n- a\n## {}\n- b".format(*headings)).values()) == [[]] * 6
