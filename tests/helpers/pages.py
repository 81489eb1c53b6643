"""Access to the data embedded in a rendered HTML page."""

import json
import re


def parse_records(html):
    content = re.search('id="records">(.*?)</template>', html, re.S)[1]
    return [json.loads(record) for record in re.findall("<p>(.*?)</p>", content)]
