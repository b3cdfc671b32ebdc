from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.workflow.study_reference import list_models, render_reference_page


def test_every_key_has_a_description():
    fields = [(block, *field) for block in list_models() for field in block.model_fields.items()]
    assert not [
        f"{block.__name__}.{name}" for block, name, field in fields if not field.description
    ]


def test_the_reference_page_matches_the_models():
    committed = (WORKFLOW_ROOT / "docs/study-file.md").read_text(encoding="utf-8")
    assert committed == render_reference_page(), (
        "run: python -m ethomine.workflow.study_reference > docs/study-file.md"
    )
