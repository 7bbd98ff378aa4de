ALTER TABLE "checkpoints" ADD COLUMN "local_state" "bytea";--> statement-breakpoint
ALTER TABLE "checkpoints" ADD COLUMN "unsaved" jsonb DEFAULT '[]'::jsonb NOT NULL;