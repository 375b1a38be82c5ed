import copy
import json

import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.report import archives, barua
from tests.support import TINY, flags, tiny, tiny_flags


def test_compare(trained, archive, data, tmp_path, capsys):
    folders = [str(trained(method).folder) for method in ("cnn_gru", "pooled")]
    other = jaxpain.train(
        tiny("deepfacelift", archive, "eval.folds=2 eval.refit=False"), tmp_path / "two", data
    )
    assert cli.main(["compare", *folders, str(other.folder), f"--out={tmp_path}"]) == 0
    assert "different folds" in capsys.readouterr().out
    for name, count in (("video", 24), ("subject", 6)):
        tests = pd.read_csv(tmp_path / f"tables/tests_by_{name}.csv")
        assert tests.test.tolist() == ["Friedman"] + ["Wilcoxon"] * 3
        assert set(tests.n) == {count}
    record = copy.deepcopy(other.record)
    record["data"]["fingerprint"] = "other"
    (other.folder / "config.json").write_text(json.dumps(record))
    assert cli.main(["compare", folders[0], str(other.folder), f"--out={tmp_path}"]) == 2
    assert "different data" in capsys.readouterr().err


def test_reproduce_erekat(archive, tmp_path, no_reports, monkeypatch):
    command = [
        "reproduce",
        "erekat",
        f"--out={tmp_path}",
        *tiny_flags("cnn_gru", archive, "train.epochs=1")[1:],
    ]
    assert cli.main(command) == 0
    for number, rows in {2: 4, 3: 3, 4: 6, 5: 4, 6: 4, 7: 3}.items():
        table = pd.read_csv(tmp_path / f"tables/table_{number}.csv")
        assert (len(table), table.isna().any(axis=None), "published" in table) == (
            rows,
            False,
            False,
        )
    monkeypatch.setattr(archives, "is_real_archive", lambda data: True)
    assert cli.main(command) == 0
    table = pd.read_csv(tmp_path / "tables/table_2.csv", index_col="run")
    vas4 = json.loads((tmp_path / "runs/vas4/metrics.json").read_text())["VAS"]["mae"]
    assert table.loc["vas4", ["MAE", "published"]].tolist() == pytest.approx([vas4, 2.34])


def test_reproduce_barua(archive, tmp_path, no_reports, monkeypatch):
    monkeypatch.setattr(
        barua, "BACKBONES", {"darknet19": 0.9557}
    )  # each other one is slow to compile
    monkeypatch.setattr(archives, "is_real_archive", lambda data: True)
    settings = flags("eval.folds=3", TINY["blinds"].partition(" ")[2], f"data.source={archive}")
    assert cli.main(["reproduce", "barua", f"--out={tmp_path}", *settings]) == 0
    assert list(pd.read_csv(tmp_path / "tables/table_2.csv")) == [
        "figure",
        "paper",
        "by subject",
        "published",
    ]
    assert pd.read_csv(tmp_path / "tables/classifiers.csv")["by subject UAR"].count() == 7
    paper = tmp_path / "runs/unbc_paper_darknet19_knn"
    kept = pd.read_csv(tmp_path / "tables/table_5_unbc.csv")["group after under-sampling"].sum()
    assert kept == len(pd.read_csv(paper / "predictions.csv"))
    assert "does not hold for new people" in (paper / "metrics.json").read_text()


def test_audit(archive, tmp_path, no_reports):
    assert cli.main(["audit", *tiny_flags("blinds", archive), f"--workdir={tmp_path}"]) == 0
    uar = pd.read_csv(tmp_path / "tables/audit_table.csv", index_col="split")
    assert uar.notna().sum().tolist() == [3, 3]
    assert uar.loc["by subject", "shuffled labels"] < 0.4
    for protocol, kept_whole in (("video", "video"), ("subject", "subject")):
        assert (
            pd.read_csv(tmp_path / protocol / "predictions.csv")
            .groupby(kept_whole)
            .fold.nunique()
            .eq(1)
            .all()
        )
