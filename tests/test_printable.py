import io
import unicodedata
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsamplers._printable import PrintableStream, printable


@settings(derandomize=True)
@given(st.text(st.characters(max_codepoint=0xFF) | st.sampled_from("温\ufffe\uffff")))
def test_any_text_is_fit_for_a_terminal_and_for_xml(text):
    shown = printable(text)
    assert {char for char in shown if unicodedata.category(char) == "Cc"} <= {"\t", "\n"}
    assert (ElementTree.fromstring(f"<text>{escape(shown)}</text>").text or "") == shown


def test_a_stream_spells_out_only_control_characters():
    print("温度\x1b[2J\r", file=(stream := PrintableStream(io.StringIO())), flush=True)
    assert stream.getvalue() == "温度\\x1b[2J\\r\n"
