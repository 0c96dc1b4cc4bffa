"""The AST annotation tool in JupyterLab."""

from typing import TYPE_CHECKING, Any

from afs.annotate.editor import script
from afs.annotate.session import AnnotationSession
from afs.extras import import_extra

if TYPE_CHECKING:
    import anywidget
else:
    anywidget = import_extra("anywidget", "notebooks")

_HOST = """
export default {
  render({ model, el }) {
    const editor = mountEditor(el, (request) => model.send(request));
    model.on("msg:custom", editor.receive);
    return editor.close;
  },
};
"""


class AnnotationWidget(anywidget.AnyWidget):
    """`AnnotationWidget(AnnotationSession("frames"))` as a cell's last line shows the editor.

    Images travel as messages and not as widget state, so no face is ever saved into the notebook.
    """

    _esm = script() + _HOST

    def __init__(self, session: AnnotationSession) -> None:
        super().__init__()
        self._session = session
        self.on_msg(self._relay)

    def _relay(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        self.send({"ticket": request["ticket"], "reply": self._session.handle(request["message"])})
