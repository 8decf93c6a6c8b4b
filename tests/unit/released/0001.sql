-- A day's work on stand-ins, as the release with this revision stored it.
BEGIN TRANSACTION;
CREATE TABLE agendas (
	address TEXT NOT NULL, 
	agenda JSON NOT NULL, 
	PRIMARY KEY (address)
);
INSERT INTO "agendas" VALUES('tg:group:-1001000000002/2','{"goal": {"text": "Publish the post", "done": false}, "tasks": [{"text": "draft", "done": true}, {"text": "proofread", "done": true}]}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1.79889969246201896664e+09,'tg:private:1001','settings','tg:group:-1001000000002','mode: agent');
INSERT INTO "audit" VALUES(2,1.7988996924730029106e+09,'tg:private:1001','settings','tg:group:-1001000000002/2','workspace: /srv/switchboard/workspace/blog');
INSERT INTO "audit" VALUES(3,1.7988996924861354828e+09,'tg:private:1002','settings','tg:group:-1001000000002/3','workspace: /srv/switchboard/workspace/shop');
INSERT INTO "audit" VALUES(4,1.79889969925379157068e+09,'qq:private:2500000100','settings','qq:private:2500000100','workspace: /srv/switchboard/workspace/shop');
CREATE TABLE bubbles (
	"key" TEXT NOT NULL, 
	address TEXT NOT NULL, 
	ref TEXT NOT NULL, 
	epitaph TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE budget_notices (
	"key" TEXT NOT NULL, 
	given_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE budgets (
	scope TEXT NOT NULL, 
	address TEXT NOT NULL, 
	period TEXT NOT NULL, 
	amount DOUBLE, 
	currency TEXT NOT NULL, 
	PRIMARY KEY (scope, address, period)
);
CREATE TABLE causes (
	session_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	person JSON NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (session_id, id)
);
INSERT INTO "causes" VALUES('switchboard-d4eb50292848bbad22f8494830f4be34','schedule-4b207019-1f4c-4c2b-a253-65ebf14da336','{"id": "2500000100", "name": "nick100", "language": "", "anonymous": false, "is_bot": false, "at_console": false}',1.79889969913324284551e+09);
CREATE TABLE channel_state (
	channel TEXT NOT NULL, 
	state JSON NOT NULL, 
	PRIMARY KEY (channel)
);
INSERT INTO "channel_state" VALUES('qq','{"account": "3000000001", "since": 1798899694, "heard": {"3000000001:private:2500000100:7000": 1798899699, "3000000001:private:2500000100:7002": 1798899699, "3000000001:private:2500000100:7004": 1798899699}, "temporary": {}}');
CREATE TABLE console_messages (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	address TEXT NOT NULL, 
	message JSON NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
CREATE TABLE grants (
	address TEXT NOT NULL, 
	role TEXT NOT NULL, 
	granted_at DOUBLE NOT NULL, 
	PRIMARY KEY (address)
);
CREATE TABLE inbox (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	address TEXT NOT NULL, 
	message JSON NOT NULL, 
	is_command BOOLEAN NOT NULL, 
	origin TEXT NOT NULL, 
	session_id TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	manner TEXT NOT NULL, 
	reruns INTEGER NOT NULL, 
	due_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	turn TEXT, 
	reply TEXT, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "inbox" VALUES(1,'tg:4242:-1001000000002:1','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:1", "sender": {"id": "1001", "name": "User1001"}, "text": "/mode agent", "sent_at": 1798899692.0, "ref": "1", "chat_title": "Group1001000000002"}',1,'chat','','b98341d20742','fresh',0,1798899692.0,1.79889969246490383147e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(2,'tg:4242:-1001000000002:4','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:4", "sender": {"id": "1001", "name": "User1001"}, "text": "/cd blog", "sent_at": 1798899692.0, "ref": "4", "chat_title": "Group1001000000002"}',1,'chat','','95633fb62809','fresh',0,1798899692.0,1.79889969247382688517e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(3,'tg:4242:-1001000000002:7','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:7", "sender": {"id": "1001", "name": "User1001"}, "text": "@@[{\"tool\": \"write\", \"input\": {\"file_path\": \"blog.txt\", \"content\": \"done\"}}, {\"text\": \"released blog\", \"hold\": \"blog\"}]@@", "sent_at": 1798899692.0, "ref": "7", "chat_title": "Group1001000000002"}',0,'chat','switchboard-a846bc127871d0b7c11b9ae1cb2df214','cbc3ff359b24','fresh',0,1798899692.0,1.79889969295432400699e+09,'cbc3ff359b24','');
INSERT INTO "inbox" VALUES(4,'tg:4242:-1001000000002:9','tg:group:-1001000000002/3','{"id": "4242:-1001000000002:9", "sender": {"id": "1002", "name": "User1002"}, "text": "/cd shop", "sent_at": 1798899692.0, "ref": "9", "chat_title": "Group1001000000002"}',1,'chat','','e3de15675f62','fresh',0,1798899692.0,1.79889969248735427861e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(5,'tg:4242:-1001000000002:12','tg:group:-1001000000002/3','{"id": "4242:-1001000000002:12", "sender": {"id": "1002", "name": "User1002"}, "text": "@@[{\"tool\": \"write\", \"input\": {\"file_path\": \"shop.txt\", \"content\": \"done\"}}, {\"text\": \"released shop\", \"hold\": \"shop\"}]@@", "sent_at": 1798899692.0, "ref": "12", "chat_title": "Group1001000000002"}',0,'chat','switchboard-d4eb50292848bbad22f8494830f4be34','80b140b7acc8','fresh',0,1798899692.0,1.79889969293038558956e+09,'80b140b7acc8','released shop');
INSERT INTO "inbox" VALUES(6,'tg:4242:-1001000000002:14','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:14", "sender": {"id": "1001", "name": "User1001"}, "text": "and mind the typos", "sent_at": 1798899692.0, "ref": "14", "chat_title": "Group1001000000002"}',0,'chat','switchboard-a846bc127871d0b7c11b9ae1cb2df214','a27a9da8804b','fresh',0,1798899692.0,1.79889969295435643188e+09,'cbc3ff359b24','released blog

echo: and mind the typos');
INSERT INTO "inbox" VALUES(7,'tg:4242:-1001000000002:19','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:19", "sender": {"id": "1001", "name": "User1001"}, "text": "/goal Publish the post", "sent_at": 1798899692.0, "ref": "19", "chat_title": "Group1001000000002"}',1,'chat','','db9acc0a9905','fresh',0,1798899692.0,1.79889969296313142772e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(8,'tg:4242:-1001000000002:22','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:22", "sender": {"id": "1001", "name": "User1001"}, "text": "/task draft", "sent_at": 1798899692.0, "ref": "22", "chat_title": "Group1001000000002"}',1,'chat','','2c96c0fa7cd6','fresh',0,1798899692.0,1.79889969297086429597e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(9,'tg:4242:-1001000000002:25','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:25", "sender": {"id": "1001", "name": "User1001"}, "text": "/task proofread", "sent_at": 1798899692.0, "ref": "25", "chat_title": "Group1001000000002"}',1,'chat','','865ba1b19c6b','fresh',0,1798899692.0,1.798899692976136446e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(10,'tg:4242:-1001000000002:28','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:28", "sender": {"id": "1001", "name": "User1001"}, "text": "@@[{\"tool\": \"tick_task\", \"input\": {\"number\": 1}}]@@", "sent_at": 1798899692.0, "ref": "28", "chat_title": "Group1001000000002"}',0,'chat','switchboard-a846bc127871d0b7c11b9ae1cb2df214','60c4961962c8','fresh',0,1798899692.0,1.79889969302971172333e+09,'60c4961962c8','result: Ticked.');
INSERT INTO "inbox" VALUES(11,'tg:4242:-1001000000002:31','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:31", "sender": {"id": "1001", "name": "User1001"}, "text": "/new", "sent_at": 1798899693.0, "ref": "31", "chat_title": "Group1001000000002"}',1,'chat','','b2a9694887e5','fresh',0,1798899693.0,1.79889969303923439982e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(12,'tg:4242:-1001000000002:34','tg:group:-1001000000002/3','{"id": "4242:-1001000000002:34", "sender": {"id": "1002", "name": "User1002"}, "text": "@@[{\"tool\": \"schedule_create\", \"input\": {\"title\": \"Reminder\", \"prompt\": \"count the stock\", \"after_seconds\": 6}}]@@", "sent_at": 1798899693.0, "ref": "34", "chat_title": "Group1001000000002"}',0,'chat','switchboard-d4eb50292848bbad22f8494830f4be34','d727ece6679a','fresh',0,1798899693.0,1.79889969308500742911e+09,'d727ece6679a','result: {"id":"schedule-4b207019-1f4c-4c2b-a253-65ebf14da336","kind":"after","title":"Reminder","prompt":"count the stock","afterSeconds":6,"scheduledAt":"2027-01-02T14:21:39.065Z","state":"scheduled","deliveryMode":"host"}');
INSERT INTO "inbox" VALUES(13,'tg:4242:-1001000000002:37','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:37", "sender": {"id": "1001", "name": "User1001"}, "text": "where were we?", "sent_at": 1798899694.0, "ref": "37", "chat_title": "Group1001000000002"}',0,'chat','switchboard-f4488dd41f95d427ad61419d0dcab38e','746b9f7debdb','fresh',0,1798899694.0,1.79889969475720906252e+09,'746b9f7debdb','echo: where were we?');
INSERT INTO "inbox" VALUES(14,'tg:4242:-1001000000002:40','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:40", "sender": {"id": "1001", "name": "User1001"}, "text": "@@[{\"tool\": \"tick_task\", \"input\": {\"number\": 2}}]@@", "sent_at": 1798899694.0, "ref": "40", "chat_title": "Group1001000000002"}',0,'chat','switchboard-f4488dd41f95d427ad61419d0dcab38e','5daf1ecdb237','fresh',0,1798899694.0,1.79889969483901095387e+09,'5daf1ecdb237','result: Ticked.');
INSERT INTO "inbox" VALUES(15,'tg:4242:-1001000000002:43','tg:group:-1001000000002/2','{"id": "4242:-1001000000002:43", "sender": {"id": "1001", "name": "User1001"}, "text": "/task", "sent_at": 1798899694.0, "ref": "43", "chat_title": "Group1001000000002"}',1,'chat','','a28ffda68a9d','fresh',0,1798899694.0,1.79889969484816741938e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(16,'tg:caf397e0-7c56-4b64-b872-266935d0c674','tg:group:-1001000000002/3','{"id": "caf397e0-7c56-4b64-b872-266935d0c674", "sender": {"id": "1002", "name": "User1002"}, "text": "[SCHEDULE REMINDER]\nThis is a scheduled message from the user\nschedule_id_json: \"schedule-4b207019-1f4c-4c2b-a253-65ebf14da336\"\noccurrence_at: 2027-01-02T14:21:39.065Z\nreminder_prompt_json: \"count the stock\"", "sent_at": 1798899699.1352878}',0,'schedule','switchboard-d4eb50292848bbad22f8494830f4be34','caf397e0-7c56-4b64-b872-266935d0c674','fresh',0,1.7988996991352877617e+09,1.7988996991580758095e+09,'caf397e0-7c56-4b64-b872-266935d0c674','echo: reminder_prompt_json: "count the stock"');
INSERT INTO "inbox" VALUES(17,'tg:4242:-1001000000002:47','tg:group:-1001000000002/3','{"id": "4242:-1001000000002:47", "sender": {"id": "1002", "name": "User1002"}, "text": "price the new range", "sent_at": 1798899699.0, "ref": "47", "chat_title": "Group1001000000002"}',0,'chat','switchboard-d4eb50292848bbad22f8494830f4be34','882f9dea7287','fresh',0,1798899699.0,1.79889969920505523679e+09,'882f9dea7287','echo: price the new range');
INSERT INTO "inbox" VALUES(18,'qq:3000000001:private:2500000100:7000','qq:private:2500000100','{"id": "3000000001:private:2500000100:7000", "sender": {"id": "2500000100", "name": "nick100"}, "text": "/sessions", "sent_at": 1798899699.0, "ref": "7000"}',1,'chat','','e813dac4ef35','fresh',0,1798899699.0,1.79889969922789573668e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(19,'qq:3000000001:private:2500000100:7002','qq:private:2500000100','{"id": "3000000001:private:2500000100:7002", "sender": {"id": "2500000100", "name": "nick100"}, "text": "/resume 30f4be34", "sent_at": 1798899699.0, "ref": "7002"}',1,'chat','','714750af34d0','fresh',0,1798899699.0,1.79889969925870585442e+09,NULL,NULL);
INSERT INTO "inbox" VALUES(20,'qq:3000000001:private:2500000100:7004','qq:private:2500000100','{"id": "3000000001:private:2500000100:7004", "sender": {"id": "2500000100", "name": "nick100"}, "text": "from the train", "sent_at": 1798899699.0, "ref": "7004"}',0,'chat','switchboard-d4eb50292848bbad22f8494830f4be34','bdb5331f4e63','fresh',0,1798899699.0,1.79889969932172012331e+09,'bdb5331f4e63','echo: from the train');
INSERT INTO "inbox" VALUES(21,'tg:waiting','tg:private:1001','{"id": "waiting", "sender": {"id": "1001", "name": "\u0411\u043e"}, "text": "\u8fd8\u6ca1\u56de\u7b54 \ud83d\udc0b", "sent_at": 1798899700.0, "quote": {"author": {"id": "8"}, "text": "said"}}',0,'chat','','071110f9bd94','fresh',0,1798899700.0,NULL,NULL,NULL);
CREATE TABLE invitations (
	digest TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	role TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE knocks (
	address TEXT NOT NULL, 
	name TEXT NOT NULL, 
	knocked_at DOUBLE NOT NULL, 
	PRIMARY KEY (address)
);
CREATE TABLE ledger (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	chat TEXT NOT NULL, 
	person TEXT NOT NULL, 
	turn TEXT NOT NULL, 
	session_id TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	peak BOOLEAN NOT NULL, 
	requests BIGINT NOT NULL, 
	turns BIGINT NOT NULL, 
	estimated BIGINT NOT NULL, 
	uncached BIGINT NOT NULL, 
	cached BIGINT NOT NULL, 
	output BIGINT NOT NULL, 
	cny DOUBLE NOT NULL, 
	usd DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "ledger" VALUES(1,'switchboard-a846bc127871d0b7c11b9ae1cb2df214/14@1798899692835',1798899692.835,'tg:group:-1001000000002','tg:private:1001','switchboard-a846bc127871d0b7c11b9ae1cb2df214#1','switchboard-a846bc127871d0b7c11b9ae1cb2df214',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(2,'switchboard-d4eb50292848bbad22f8494830f4be34/14@1798899692870',1798899692.87,'tg:group:-1001000000002','tg:private:1002','switchboard-d4eb50292848bbad22f8494830f4be34#1','switchboard-d4eb50292848bbad22f8494830f4be34',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(3,'switchboard-d4eb50292848bbad22f8494830f4be34/19@1798899692926',1798899692.926,'tg:group:-1001000000002','tg:private:1002','switchboard-d4eb50292848bbad22f8494830f4be34#1','switchboard-d4eb50292848bbad22f8494830f4be34',2,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(4,'switchboard-a846bc127871d0b7c11b9ae1cb2df214/20@1798899692936',1798899692.936,'tg:group:-1001000000002','tg:private:1001','switchboard-a846bc127871d0b7c11b9ae1cb2df214#1','switchboard-a846bc127871d0b7c11b9ae1cb2df214',2,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(5,'switchboard-a846bc127871d0b7c11b9ae1cb2df214/25@1798899692951',1798899692.951,'tg:group:-1001000000002','tg:private:1001','switchboard-a846bc127871d0b7c11b9ae1cb2df214#1','switchboard-a846bc127871d0b7c11b9ae1cb2df214',3,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(6,'switchboard-a846bc127871d0b7c11b9ae1cb2df214/33@1798899693006',1798899693.006,'tg:group:-1001000000002','tg:private:1001','switchboard-a846bc127871d0b7c11b9ae1cb2df214#2','switchboard-a846bc127871d0b7c11b9ae1cb2df214',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(7,'switchboard-a846bc127871d0b7c11b9ae1cb2df214/38@1798899693026',1798899693.026,'tg:group:-1001000000002','tg:private:1001','switchboard-a846bc127871d0b7c11b9ae1cb2df214#2','switchboard-a846bc127871d0b7c11b9ae1cb2df214',2,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(8,'switchboard-d4eb50292848bbad22f8494830f4be34/27@1798899693060',1798899693.06,'tg:group:-1001000000002','tg:private:1002','switchboard-d4eb50292848bbad22f8494830f4be34#2','switchboard-d4eb50292848bbad22f8494830f4be34',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(9,'switchboard-d4eb50292848bbad22f8494830f4be34/32@1798899693081',1798899693.081,'tg:group:-1001000000002','tg:private:1002','switchboard-d4eb50292848bbad22f8494830f4be34#2','switchboard-d4eb50292848bbad22f8494830f4be34',2,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(10,'switchboard-f4488dd41f95d427ad61419d0dcab38e/14@1798899694748',1798899694.748,'tg:group:-1001000000002','tg:private:1001','switchboard-f4488dd41f95d427ad61419d0dcab38e#1','switchboard-f4488dd41f95d427ad61419d0dcab38e',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(11,'switchboard-f4488dd41f95d427ad61419d0dcab38e/22@1798899694790',1798899694.79,'tg:group:-1001000000002','tg:private:1001','switchboard-f4488dd41f95d427ad61419d0dcab38e#2','switchboard-f4488dd41f95d427ad61419d0dcab38e',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(12,'switchboard-f4488dd41f95d427ad61419d0dcab38e/27@1798899694835',1798899694.835,'tg:group:-1001000000002','tg:private:1001','switchboard-f4488dd41f95d427ad61419d0dcab38e#2','switchboard-f4488dd41f95d427ad61419d0dcab38e',2,'deepseek-flash',0,1,0,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(13,'switchboard-d4eb50292848bbad22f8494830f4be34/42@1798899699153',1798899699.153,'tg:group:-1001000000002','','switchboard-d4eb50292848bbad22f8494830f4be34#3','switchboard-d4eb50292848bbad22f8494830f4be34',1,'deepseek-flash',0,1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "ledger" VALUES(14,'switchboard-d4eb50292848bbad22f8494830f4be34/53@1798899699200',1798899699.2,'tg:group:-1001000000002','tg:private:1002','switchboard-d4eb50292848bbad22f8494830f4be34#4','switchboard-d4eb50292848bbad22f8494830f4be34',1,'deepseek-v4-pro',0,1,1,0,100,300,7,0.0005895,8.646e-05);
INSERT INTO "ledger" VALUES(15,'switchboard-d4eb50292848bbad22f8494830f4be34/69@1798899699317',1798899699.317,'qq:private:2500000100','qq:private:2500000100','switchboard-d4eb50292848bbad22f8494830f4be34#5','switchboard-d4eb50292848bbad22f8494830f4be34',1,'deepseek-v4-pro',0,1,1,0,100,300,7,0.0005895,8.646e-05);
CREATE TABLE moves (
	new TEXT NOT NULL, 
	old TEXT NOT NULL, 
	PRIMARY KEY (new)
);
CREATE TABLE names (
	address TEXT NOT NULL, 
	name TEXT NOT NULL, 
	noted_at DOUBLE NOT NULL, 
	PRIMARY KEY (address)
);
INSERT INTO "names" VALUES('tg:private:1001','User1001',1.79889969245940852166e+09);
INSERT INTO "names" VALUES('tg:group:-1001000000002','Group1001000000002',1.79889969245970654486e+09);
INSERT INTO "names" VALUES('tg:private:1002','User1002',1.79889969248182344432e+09);
INSERT INTO "names" VALUES('qq:private:2500000100','nick100',1.79889969921434307101e+09);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	address TEXT NOT NULL, 
	part JSON NOT NULL, 
	opens TEXT NOT NULL, 
	closes TEXT NOT NULL, 
	tried_at DOUBLE NOT NULL, 
	queued_at DOUBLE NOT NULL, 
	failure TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(1,'tg:private:1001','{"text": "not yet sent"}','','',0.0,1798899700.0,NULL);
INSERT INTO "outbox" VALUES(2,'tg:private:1001','{"text": "", "key": "k", "file_name": "\u5468\u62a5.pdf"}','','',0.0,1798899700.0,NULL);
CREATE TABLE outbox_files (
	"key" TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "outbox_files" VALUES('k',X'00FF');
CREATE TABLE preferences (
	address TEXT NOT NULL, 
	settings JSON NOT NULL, 
	PRIMARY KEY (address)
);
INSERT INTO "preferences" VALUES('tg:group:-1001000000002','{"mode": "agent"}');
INSERT INTO "preferences" VALUES('tg:group:-1001000000002/2','{"workspace": "/srv/switchboard/workspace/blog"}');
INSERT INTO "preferences" VALUES('tg:group:-1001000000002/3','{"workspace": "/srv/switchboard/workspace/shop"}');
INSERT INTO "preferences" VALUES('qq:private:2500000100','{"workspace": "/srv/switchboard/workspace/shop"}');
CREATE TABLE sessions (
	id TEXT NOT NULL, 
	address TEXT NOT NULL, 
	restricted BOOLEAN NOT NULL, 
	folder TEXT NOT NULL, 
	creator JSON NOT NULL, 
	preset TEXT NOT NULL, 
	title TEXT NOT NULL, 
	instructions TEXT NOT NULL, 
	is_current BOOLEAN NOT NULL, 
	settled_turn INTEGER NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('switchboard-a846bc127871d0b7c11b9ae1cb2df214','tg:group:-1001000000002/2',0,'/srv/switchboard/workspace/blog','{"id": "1001", "name": "User1001", "language": "", "anonymous": false, "is_bot": false, "at_console": false}','standard','tg · Group1001000000002 · @@[{"tool": "write", "input": {"file_pa…','',0,2,1798899693.027);
INSERT INTO "sessions" VALUES('switchboard-f4488dd41f95d427ad61419d0dcab38e','tg:group:-1001000000002/2',0,'/srv/switchboard/workspace/blog','{"id": "1001", "name": "User1001", "language": "", "anonymous": false, "is_bot": false, "at_console": false}','standard','tg · Group1001000000002 · where were we?','',1,2,1798899694.835);
INSERT INTO "sessions" VALUES('switchboard-d4eb50292848bbad22f8494830f4be34','qq:private:2500000100',0,'/srv/switchboard/workspace/shop','{"id": "2500000100", "name": "nick100", "language": "", "anonymous": false, "is_bot": false, "at_console": false}','standard','tg · Group1001000000002 · @@[{"tool": "write", "input": {"file_pa…','',1,5,1798899699.317);
CREATE TABLE spend_days (
	day TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	person TEXT NOT NULL, 
	model TEXT NOT NULL, 
	requests BIGINT NOT NULL, 
	turns BIGINT NOT NULL, 
	estimated BIGINT NOT NULL, 
	uncached BIGINT NOT NULL, 
	cached BIGINT NOT NULL, 
	output BIGINT NOT NULL, 
	cny DOUBLE NOT NULL, 
	usd DOUBLE NOT NULL, 
	PRIMARY KEY (day, chat, person, model)
);
INSERT INTO "spend_days" VALUES('2027-01-02','tg:group:-1001000000002','tg:private:1001','deepseek-flash',8,4,0,800,2400,56,0.001072,0.0001608);
INSERT INTO "spend_days" VALUES('2027-01-02','tg:group:-1001000000002','tg:private:1002','deepseek-flash',4,2,0,400,1200,28,0.000536,8.04e-05);
INSERT INTO "spend_days" VALUES('2027-01-02','tg:group:-1001000000002','','deepseek-flash',1,1,0,100,300,7,0.000134,2.01e-05);
INSERT INTO "spend_days" VALUES('2027-01-02','tg:group:-1001000000002','tg:private:1002','deepseek-v4-pro',1,1,0,100,300,7,0.0005895,8.646e-05);
INSERT INTO "spend_days" VALUES('2027-01-02','qq:private:2500000100','qq:private:2500000100','deepseek-v4-pro',1,1,0,100,300,7,0.0005895,8.646e-05);
CREATE TABLE spend_quarters (
	start BIGINT NOT NULL, 
	peak BOOLEAN NOT NULL, 
	requests BIGINT NOT NULL, 
	turns BIGINT NOT NULL, 
	estimated BIGINT NOT NULL, 
	uncached BIGINT NOT NULL, 
	cached BIGINT NOT NULL, 
	output BIGINT NOT NULL, 
	cny DOUBLE NOT NULL, 
	usd DOUBLE NOT NULL, 
	PRIMARY KEY (start, peak)
);
INSERT INTO "spend_quarters" VALUES(1798899300,0,15,9,0,1500,4500,105,0.002921,0.00043422);
CREATE TABLE task_messages (
	chat TEXT NOT NULL, 
	ref TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	noted_at DOUBLE NOT NULL, 
	PRIMARY KEY (chat, ref)
);
CREATE TABLE tasks (
	id TEXT NOT NULL, 
	address TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	chat_id JSON, 
	status TEXT, 
	result TEXT, 
	error TEXT, 
	code TEXT, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX ix_console_messages_address ON console_messages (address);
CREATE INDEX inbox_by_address ON inbox (address, finished_at);
CREATE INDEX inbox_by_finish ON inbox (finished_at);
CREATE INDEX ix_ledger_at ON ledger (at);
CREATE INDEX ledger_by_payer ON ledger (chat, person, at);
CREATE INDEX sessions_by_address ON sessions (address, is_current);
CREATE INDEX spend_by_chat ON spend_days (chat, day);
CREATE INDEX spend_by_person ON spend_days (person, day);
CREATE INDEX ix_tasks_created_at ON tasks (created_at);
COMMIT;
