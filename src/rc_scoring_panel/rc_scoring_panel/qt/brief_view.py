"""Shows the parts of a card or a task that the step needs."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QWidget

from rc_scoring_panel.model.offers import Brief
from rc_scoring_panel.qt.widgets import Items, Label, Scroll


class BriefView(Scroll):
    """Shows a brief, and scrolls if it is long."""

    def __init__(self) -> None:
        super().__init__(QWidget())
        self.setObjectName('brief')
        self._brief = Brief()
        self.hide()

    def show_brief(self, brief: Brief, most_height: int) -> None:
        if brief != self._brief:
            self._brief = brief
            self.setWidget(_set_out(brief))
        self.setVisible(bool(brief.sections))
        if content := self.widget():
            # With room for a scroll bar, or one that once appeared would keep itself needed.
            width = self.width() - self.verticalScrollBar().sizeHint().width()
            self.setFixedHeight(max(0, min(content.heightForWidth(width), most_height)))


def _set_out(brief: Brief) -> QWidget:
    content, facts = QWidget(), Label(name='brief_facts')
    grid = QGridLayout(content)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.addWidget(facts, 0, 0, 1, 2)
    facts.say(brief.facts)
    for index, (heading, lines) in enumerate(brief.sections, start=1):
        title = Label(heading, scale=1)
        title.setAlignment(Qt.AlignmentFlag.AlignTop)
        grid.addWidget(title, index, 0)
        grid.addWidget(Items(lines, f'brief_{heading.lower()}'), index, 1)
    grid.setColumnMinimumWidth(0, content.fontMetrics().lineSpacing() * 5)
    grid.setColumnStretch(1, 1)
    return content
