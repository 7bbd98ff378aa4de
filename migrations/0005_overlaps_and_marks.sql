ALTER TABLE "arrivals" ADD COLUMN "mark" text;--> statement-breakpoint
ALTER TABLE "arrivals" ADD COLUMN "marked_by" text;--> statement-breakpoint
ALTER TABLE "arrivals" ADD COLUMN "marked_as" jsonb;--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "marked_as" jsonb;--> statement-breakpoint
ALTER TABLE "upkeep" ADD COLUMN "overlaps" jsonb DEFAULT '{}'::jsonb NOT NULL;