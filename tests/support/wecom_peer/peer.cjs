// A bot on WeCom's own SDK. It prints one line of JSON for each thing that it has done.
const { WSClient, pkcs7Pad } = require("@wecom/aibot-node-sdk");
const { createCipheriv } = require("node:crypto");

const [wsUrl, botId, secret] = process.argv.slice(2);
const quiet = () => {};
const logger = { debug: quiet, info: quiet, warn: quiet, error: quiet };
const bot = new WSClient({ wsUrl, botId, secret, logger, heartbeatInterval: 200 });
const report = (done) => console.log(JSON.stringify(done));
const markdown = (content) => ({ msgtype: "markdown", markdown: { content } });
const card = (more) => ({
  card_type: "button_interaction",
  main_title: { title: "Run it?" },
  button_list: [{ text: "Yes", style: 1, key: "/approve AB12" }],
  task_id: "task-1",
  ...more,
});

bot.on("event.enter_chat", async (frame) => {
  await bot.replyWelcome(frame, { msgtype: "text", text: { content: "Hello" } });
  report({ welcomed: frame.body.from.userid });
});

bot.on("message.text", async (frame) => {
  await bot.replyStream(frame, "stream-1", "鲸\n\n\u200b", false);
  await bot.replyStream(frame, "stream-1", "鲸鱼", true);
  const file = await bot.uploadMedia(Buffer.alloc(600_000, "ab"), { type: "file", filename: "月报.pdf" });
  await bot.replyMedia(frame, "file", file.media_id);
  await bot.sendMessage(frame.body.from.userid, { chat_type: 1, ...markdown("pushed") });
  await bot.reply(frame, markdown("Run it?"));
  await bot.replyTemplateCard(frame, card());
  report({ answered: frame.body.text.content });
});

bot.on("event.template_card_event", async (frame) => {
  await bot.updateTemplateCard(frame, card({ sub_title_text: "Not yours" }), [frame.body.from.userid]);
  report({ pressed: frame.body.event.template_card_event.event_key });
});

bot.on("message.file", async (frame) => {
  const { url, aeskey } = frame.body.file;
  const { buffer, filename } = await bot.downloadFile(url, aeskey);
  const key = Buffer.from(aeskey, "base64");
  const cipher = createCipheriv("aes-256-cbc", key, key.subarray(0, 16)).setAutoPadding(false);
  const sealed = Buffer.concat([cipher.update(pkcs7Pad(buffer, 32)), cipher.final()]);
  report({ filename, content: buffer.toString("hex"), sealed: sealed.toString("hex") });
});

bot.on("event.disconnected_event", () => report({ kicked: true }));
bot.connect();
