import json
import subprocess
import sys
from unittest import mock

import torch
from support import DIGITS, Case
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast
from transformers.utils import logging

import ptec
import tokenizers_of_each_kind as kinds
from ptec._text import TextStream

logging.disable_progress_bar()


class Generation(Case):
    def checkpoint(self, kind):
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
        config = AutoConfig.for_model("llama", vocab_size=640, initializer_range=0.3, **sizes)
        self.model = AutoModelForCausalLM.from_config(config)
        self.model.save_pretrained(self.folder)
        kinds.save(kind, self.folder)
        self.theirs = PreTrainedTokenizerFast.from_pretrained(self.folder)
        return ptec.convert(self.folder, max_context=256)

    def greedy(self, ids, count):
        tokens = torch.tensor([ids])
        output = self.model.generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=count)
        return output[0, len(ids) :].tolist()

    def test_tokenizers_and_templates_match_transformers(self):
        for kind in (kinds.byte_level, kinds.byte_fallback):
            ours = ptec.load(self.checkpoint(kind)).tokenizer
            for text in kinds.TEXTS:
                ids = self.theirs.encode(text)
                self.assertEqual(ours.encode(text), ids)
                stream = TextStream(ours)
                streamed = "".join(map(stream.push, ids)) + stream.finish()
                whole = self.theirs.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
                self.assertEqual(streamed, whole)
            for chat in kinds.CHATS:
                rendered = self.theirs.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
                self.assertEqual(ours.render_chat(chat), rendered)
                self.assertEqual(ours.encode_chat(chat), self.theirs.encode(rendered, add_special_tokens=False))

    def test_each_kind_of_prompt_gives_the_greedy_tokens(self):
        data = self.checkpoint(kinds.byte_level)
        self.assertTrue(ptec.verify(self.folder, data).passed)
        program = ptec.load(data)
        ids = self.theirs.encode("Once upon")
        expected = self.greedy(ids, 12)
        for prompt in ("Once upon", ids, torch.tensor(ids).numpy()):
            result = program.generate(prompt, max_tokens=12).result()
            self.assertEqual((result.ids, result.ending), (expected, "max-tokens"))
        self.assertEqual(result.reused_tokens, len(ids) - 1)

        chat = [{"role": "user", "content": "Hi"}]
        pieces = list(program.generate(chat, max_tokens=12))
        expected = self.greedy(program.tokenizer.encode_chat(chat), 12)
        self.assertEqual([piece.id for piece in pieces], expected)
        text = "".join(piece.text for piece in pieces)
        self.assertEqual(text, program.tokenizer.decode(expected))

        (path := self.folder / "chat.pte").write_bytes(data)
        command = [sys.executable, "-m", "ptec", "generate", path, "--chat", "Hi", "--max-tokens", "12", "--json"]
        self.assertEqual(json.loads(subprocess.check_output(command))["text"], text)

    def test_refusals(self):
        program = ptec.load(self.checkpoint(kinds.byte_level))
        with (
            mock.patch.dict(sys.modules, tokenizers=None),
            self.assertRaisesRegex(ptec.UnsupportedError, "pip install"),
        ):
            program.generate("Hi")
        stale = program.generate([1, 2])
        program.reset()
        self.assertRaisesRegex(ptec.UsageError, "something else", stale.result)
        self.assertRaisesRegex(ptec.UsageError, "a prompt is", program.generate, [1.5])
        self.assertRaises(ptec.InputError, program.generate, [2**70])
        self.assertRaisesRegex(ptec.UnsupportedError, "no tokenizer", ptec.load(ptec.convert(DIGITS)).generate, "Hi")

    def test_a_template_cannot_reach_python(self):
        self.checkpoint(kinds.byte_level)
        (self.folder / "chat_template.jinja").write_text("{{ messages.__class__.__mro__ }}")
        program = ptec.load(ptec.convert(self.folder))
        self.assertRaisesRegex(ptec.InputError, "unsafe", program.generate, [{"role": "user", "content": "Hi"}])
