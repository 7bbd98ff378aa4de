CREATE TABLE "sign_ins" (
	"hash" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"token_hash" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tokens" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tokens_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"name" text NOT NULL,
	"hash" text NOT NULL,
	"role" text NOT NULL,
	"repositories" jsonb,
	"sender" jsonb NOT NULL,
	"login_trigger_id" text,
	"created_by" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"revoked_at" timestamp with time zone,
	CONSTRAINT "tokens_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "judge_spending" (
	"day" date PRIMARY KEY NOT NULL,
	"cost_micros" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "pause" (
	"held" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"paused_by" text NOT NULL,
	"since" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "dismissals" (
	"item" text PRIMARY KEY NOT NULL,
	"since" timestamp with time zone NOT NULL,
	"dismissed_by" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "outbox" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "outbox_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"key" text NOT NULL,
	"thread" text NOT NULL,
	"ticket_id" bigint,
	"place" jsonb NOT NULL,
	"language" text NOT NULL,
	"notice" jsonb NOT NULL,
	"revision" integer DEFAULT 1 NOT NULL,
	"state" text DEFAULT 'due' NOT NULL,
	"attempts" integer DEFAULT 0 NOT NULL,
	"receipt" jsonb,
	"error" text,
	"due_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "outbox_key_unique" UNIQUE("key")
);
--> statement-breakpoint
CREATE TABLE "policies" (
	"version" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "policies_version_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"yaml" text NOT NULL,
	"applied_by" text NOT NULL,
	"applied_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "charges" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "charges_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"ticket_id" bigint NOT NULL,
	"run_id" bigint NOT NULL,
	"model" text NOT NULL,
	"cost_micros" bigint NOT NULL,
	"tokens" bigint NOT NULL,
	"usage" jsonb,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"settled_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "checkpoints" (
	"ticket_id" bigint PRIMARY KEY NOT NULL,
	"run_id" bigint NOT NULL,
	"log" "bytea" NOT NULL,
	"head" text NOT NULL,
	"needs" jsonb NOT NULL,
	"bundle" "bytea",
	"patch" jsonb,
	"mid_turn" boolean NOT NULL,
	"saved_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "daily_spend" (
	"day" date NOT NULL,
	"account" text NOT NULL,
	"cost_micros" bigint NOT NULL,
	CONSTRAINT "daily_spend_day_account_pk" PRIMARY KEY("day","account")
);
--> statement-breakpoint
CREATE TABLE "publications" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "publications_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"ticket_id" bigint NOT NULL,
	"run_id" bigint NOT NULL,
	"commit" text NOT NULL,
	"bundle" "bytea" NOT NULL,
	"branch" text NOT NULL,
	"into" jsonb NOT NULL,
	"title" text NOT NULL,
	"summary" text NOT NULL,
	"verification" jsonb NOT NULL,
	"state" text DEFAULT 'recorded' NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "runs" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "runs_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"ticket_id" bigint NOT NULL,
	"mandate_id" bigint NOT NULL,
	"worker" text NOT NULL,
	"queued_at" timestamp with time zone DEFAULT now() NOT NULL,
	"started_at" timestamp with time zone DEFAULT now() NOT NULL,
	"renewed_at" timestamp with time zone DEFAULT now() NOT NULL,
	"lease_expires_at" timestamp with time zone NOT NULL,
	"interruption" jsonb,
	"ended_at" timestamp with time zone,
	"stop_reason" jsonb
);
--> statement-breakpoint
CREATE TABLE "source_health" (
	"source" text PRIMARY KEY NOT NULL,
	"problem" text,
	"since" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "source_memory" (
	"source" text NOT NULL,
	"key" text NOT NULL,
	"memory" jsonb NOT NULL,
	CONSTRAINT "source_memory_source_key_pk" PRIMARY KEY("source","key")
);
--> statement-breakpoint
CREATE TABLE "steps" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "steps_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"ticket_id" bigint NOT NULL,
	"run_id" bigint NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"kind" text NOT NULL,
	"call_id" text,
	"tool" text,
	"is_error" boolean DEFAULT false NOT NULL,
	"text" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "inbox" (
	"ticket_id" bigint NOT NULL,
	"position" integer NOT NULL,
	"trigger_id" text,
	"place" jsonb NOT NULL,
	"input" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "inbox_ticket_id_position_pk" PRIMARY KEY("ticket_id","position"),
	CONSTRAINT "inbox_triggerId_ticketId_unique" UNIQUE("trigger_id","ticket_id")
);
--> statement-breakpoint
CREATE TABLE "mandates" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "mandates_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"ticket_id" bigint NOT NULL,
	"predecessor_id" bigint,
	"actor" jsonb NOT NULL,
	"trigger_id" text NOT NULL,
	"grant_key" text NOT NULL,
	"evidence" jsonb NOT NULL,
	"policy_version" bigint NOT NULL,
	"request" text NOT NULL,
	"profile" text NOT NULL,
	"model" text NOT NULL,
	"effort" text NOT NULL,
	"scope" jsonb NOT NULL,
	"budget" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "mandates_predecessorId_unique" UNIQUE("predecessor_id"),
	CONSTRAINT "mandates_grantKey_unique" UNIQUE("grant_key"),
	CONSTRAINT "mandates_ticketId_id_unique" UNIQUE("ticket_id","id")
);
--> statement-breakpoint
CREATE TABLE "subscriptions" (
	"thread" text NOT NULL,
	"repository" text NOT NULL,
	"ticket_id" bigint NOT NULL,
	"role" text NOT NULL,
	CONSTRAINT "subscriptions_thread_repository_pk" PRIMARY KEY("thread","repository")
);
--> statement-breakpoint
CREATE TABLE "tickets" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tickets_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"repository" text NOT NULL,
	"title" text NOT NULL,
	"language" text NOT NULL,
	"origin" jsonb NOT NULL,
	"status" jsonb NOT NULL,
	"state" text GENERATED ALWAYS AS (status ->> 'state') STORED NOT NULL,
	"branch" text NOT NULL,
	"pull_request" jsonb,
	"refusal" jsonb,
	"blocked_hosts" jsonb DEFAULT '[]'::jsonb NOT NULL,
	"linked_to" bigint,
	"trial" jsonb,
	"muted" boolean DEFAULT false NOT NULL,
	"inbox_end" integer DEFAULT 0 NOT NULL,
	"inbox_read" integer DEFAULT 0 NOT NULL,
	"inbox_answered" integer DEFAULT 0 NOT NULL,
	"spent" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"changed_at" timestamp with time zone DEFAULT now() NOT NULL,
	"touched_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "arrivals" (
	"seq" bigint PRIMARY KEY NOT NULL,
	"conversation" text NOT NULL,
	"reading" jsonb,
	"error" text,
	"permanent" boolean DEFAULT false NOT NULL,
	"read_after" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "decisions" (
	"seq" bigint PRIMARY KEY NOT NULL,
	"conversation" text NOT NULL,
	"reading" jsonb NOT NULL,
	"route" text NOT NULL,
	"outcome" text NOT NULL,
	"reason" text NOT NULL,
	"policy_version" bigint NOT NULL,
	"eval_id" bigint,
	"ticket_id" bigint,
	"rule" text,
	"proposal" jsonb,
	"mark" text,
	"marked_by" text,
	"hand_back" jsonb,
	"decided_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "evals" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "evals_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"conversation" text NOT NULL,
	"model" text NOT NULL,
	"output" text NOT NULL,
	"charge" jsonb NOT NULL,
	"duration_ms" bigint NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "forgotten" (
	"id" text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE "triggers" (
	"seq" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "triggers_seq_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"id" text NOT NULL,
	"thread" text NOT NULL,
	"place" jsonb NOT NULL,
	"sender" jsonb NOT NULL,
	"body" jsonb NOT NULL,
	"occurred_at" timestamp with time zone NOT NULL,
	"received_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "triggers_id_unique" UNIQUE("id")
);
--> statement-breakpoint
CREATE TABLE "upkeep" (
	"ticket_id" bigint PRIMARY KEY NOT NULL,
	"place" jsonb NOT NULL,
	"head" text NOT NULL,
	"base_branch" text NOT NULL,
	"looks_wanted" integer DEFAULT 1 NOT NULL,
	"looks_taken" integer DEFAULT 0 NOT NULL,
	"obstacle" jsonb,
	"marked_ready" boolean DEFAULT false NOT NULL,
	"obstacle_since" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "uploads" (
	"repository" text PRIMARY KEY NOT NULL,
	"branch" text NOT NULL,
	"head" text NOT NULL,
	"base" text NOT NULL,
	"pack" "bytea" NOT NULL,
	"commands" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "workers" (
	"name" text PRIMARY KEY NOT NULL,
	"slots" integer NOT NULL,
	"seen_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "claims" (
	"name" text PRIMARY KEY NOT NULL,
	"holder" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
ALTER TABLE "charges" ADD CONSTRAINT "charges_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "charges" ADD CONSTRAINT "charges_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "checkpoints" ADD CONSTRAINT "checkpoints_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "checkpoints" ADD CONSTRAINT "checkpoints_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "publications" ADD CONSTRAINT "publications_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "publications" ADD CONSTRAINT "publications_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "runs" ADD CONSTRAINT "runs_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "runs" ADD CONSTRAINT "runs_ticket_id_mandate_id_mandates_ticket_id_id_fk" FOREIGN KEY ("ticket_id","mandate_id") REFERENCES "public"."mandates"("ticket_id","id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "steps" ADD CONSTRAINT "steps_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "steps" ADD CONSTRAINT "steps_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "inbox" ADD CONSTRAINT "inbox_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "inbox" ADD CONSTRAINT "inbox_trigger_id_triggers_id_fk" FOREIGN KEY ("trigger_id") REFERENCES "public"."triggers"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "mandates" ADD CONSTRAINT "mandates_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "mandates" ADD CONSTRAINT "mandates_predecessor_id_mandates_id_fk" FOREIGN KEY ("predecessor_id") REFERENCES "public"."mandates"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "mandates" ADD CONSTRAINT "mandates_trigger_id_triggers_id_fk" FOREIGN KEY ("trigger_id") REFERENCES "public"."triggers"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "mandates" ADD CONSTRAINT "mandates_policy_version_policies_version_fk" FOREIGN KEY ("policy_version") REFERENCES "public"."policies"("version") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "subscriptions" ADD CONSTRAINT "subscriptions_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "tickets" ADD CONSTRAINT "tickets_linked_to_tickets_id_fk" FOREIGN KEY ("linked_to") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "decisions" ADD CONSTRAINT "decisions_seq_triggers_seq_fk" FOREIGN KEY ("seq") REFERENCES "public"."triggers"("seq") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "decisions" ADD CONSTRAINT "decisions_eval_id_evals_id_fk" FOREIGN KEY ("eval_id") REFERENCES "public"."evals"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "upkeep" ADD CONSTRAINT "upkeep_ticket_id_tickets_id_fk" FOREIGN KEY ("ticket_id") REFERENCES "public"."tickets"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE UNIQUE INDEX "tokens_live_name" ON "tokens" USING btree ("name") WHERE revoked_at is null;--> statement-breakpoint
CREATE INDEX "tokens_sender" ON "tokens" USING btree ((sender ->> 'id'));--> statement-breakpoint
CREATE INDEX "outbox_thread_due_at_index" ON "outbox" USING btree ("thread","due_at");--> statement-breakpoint
CREATE INDEX "outbox_ticket_id_id_index" ON "outbox" USING btree ("ticket_id","id");--> statement-breakpoint
CREATE INDEX "outbox_unsent" ON "outbox" USING btree ("thread","id") WHERE state <> 'sent';--> statement-breakpoint
CREATE INDEX "charges_ticket_id_index" ON "charges" USING btree ("ticket_id");--> statement-breakpoint
CREATE INDEX "publications_ticket_id_index" ON "publications" USING btree ("ticket_id");--> statement-breakpoint
CREATE INDEX "runs_ticket_id_id_index" ON "runs" USING btree ("ticket_id","id");--> statement-breakpoint
CREATE INDEX "runs_ended_at_index" ON "runs" USING btree ("ended_at");--> statement-breakpoint
CREATE UNIQUE INDEX "runs_one_live" ON "runs" USING btree ("ticket_id") WHERE ended_at is null;--> statement-breakpoint
CREATE INDEX "steps_ticket_id_id_index" ON "steps" USING btree ("ticket_id","id");--> statement-breakpoint
CREATE INDEX "mandates_trigger_id_index" ON "mandates" USING btree ("trigger_id");--> statement-breakpoint
CREATE INDEX "mandates_created_at_index" ON "mandates" USING btree ("created_at");--> statement-breakpoint
CREATE UNIQUE INDEX "mandates_one_first" ON "mandates" USING btree ("ticket_id") WHERE predecessor_id is null;--> statement-breakpoint
CREATE INDEX "subscriptions_ticket_id_index" ON "subscriptions" USING btree ("ticket_id");--> statement-breakpoint
CREATE INDEX "tickets_repository_id_index" ON "tickets" USING btree ("repository","id");--> statement-breakpoint
CREATE INDEX "tickets_created_at_index" ON "tickets" USING btree ("created_at");--> statement-breakpoint
CREATE INDEX "tickets_touched_at_index" ON "tickets" USING btree ("touched_at");--> statement-breakpoint
CREATE INDEX "tickets_live" ON "tickets" USING btree ("state","repository") WHERE state <> 'ended';--> statement-breakpoint
CREATE INDEX "arrivals_conversation_seq_index" ON "arrivals" USING btree ("conversation","seq");--> statement-breakpoint
CREATE INDEX "decisions_judging" ON "decisions" USING btree ("conversation","seq") WHERE outcome = 'judging';--> statement-breakpoint
CREATE INDEX "decisions_batched" ON "decisions" USING btree ("conversation","seq") WHERE outcome = 'batched';--> statement-breakpoint
CREATE INDEX "decisions_held" ON "decisions" USING btree ("conversation") WHERE outcome = 'held';--> statement-breakpoint
CREATE INDEX "decisions_asked" ON "decisions" USING btree ("conversation") WHERE outcome = 'asked';--> statement-breakpoint
CREATE INDEX "decisions_rule" ON "decisions" USING btree ("rule","seq") WHERE rule is not null;--> statement-breakpoint
CREATE INDEX "decisions_outcome_seq_index" ON "decisions" USING btree ("outcome","seq");--> statement-breakpoint
CREATE INDEX "decisions_decided_at_index" ON "decisions" USING btree ("decided_at");--> statement-breakpoint
CREATE INDEX "decisions_eval" ON "decisions" USING btree ("eval_id") WHERE eval_id is not null;--> statement-breakpoint
CREATE INDEX "decisions_repository" ON "decisions" USING btree ((reading #>> '{repositories,0}'),"seq");--> statement-breakpoint
CREATE INDEX "decisions_marked" ON "decisions" USING btree ("seq") WHERE mark is not null;--> statement-breakpoint
CREATE INDEX "decisions_pending" ON "decisions" USING btree ("decided_at") WHERE outcome in ('failed', 'unauthorised');--> statement-breakpoint
CREATE INDEX "decisions_pending_ref" ON "decisions" USING btree ((seq::text)) WHERE outcome in ('failed', 'unauthorised');--> statement-breakpoint
CREATE INDEX "decisions_pending_repository" ON "decisions" USING btree ((reading -> 'repositories' ->> 0),"decided_at") WHERE outcome in ('failed', 'unauthorised');--> statement-breakpoint
CREATE INDEX "triggers_thread_seq_index" ON "triggers" USING btree ("thread","seq");--> statement-breakpoint
CREATE INDEX "triggers_received_at_index" ON "triggers" USING btree ("received_at");--> statement-breakpoint
CREATE INDEX "triggers_url" ON "triggers" USING hash (lower(place ->> 'url'));--> statement-breakpoint
CREATE INDEX "triggers_message" ON "triggers" USING btree ((body ->> 'messageId'));--> statement-breakpoint
CREATE INDEX "upkeep_due" ON "upkeep" USING btree ("ticket_id") WHERE looks_wanted <> looks_taken;