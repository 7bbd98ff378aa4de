ALTER TABLE "outbox" ADD COLUMN "created_at" timestamp with time zone DEFAULT now() NOT NULL;--> statement-breakpoint
UPDATE "outbox" SET "created_at" = "due_at" WHERE "state" <> 'sent';
