ALTER TABLE "checkpoints" ADD COLUMN "refused_patch" jsonb;--> statement-breakpoint
ALTER TABLE "tickets" ADD COLUMN "refused_at" timestamp with time zone;