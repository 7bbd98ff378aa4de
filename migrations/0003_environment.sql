ALTER TABLE "runs" ADD COLUMN "free_ms" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "tickets" ADD COLUMN "environment" jsonb;