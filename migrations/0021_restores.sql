CREATE TABLE "restores" (
	"restored_at" timestamp with time zone PRIMARY KEY DEFAULT now() NOT NULL
);
