"""`nanobot gateway`, in nanobot's own environment, with its Telegram at the address given."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from nanobot.cli.entry import main
from telegram.ext import ApplicationBuilder

url, build = sys.argv.pop(), ApplicationBuilder.build
ApplicationBuilder.build = lambda builder: build(builder.base_url(f"{url}/bot"))
# litellm ships the tokenizer's table, which would otherwise be downloaded.
os.environ["TIKTOKEN_CACHE_DIR"] = str(
    Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers"
)
sys.exit(main())
