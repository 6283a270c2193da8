// Names that no other client picks.

/** 128 random bits. Not randomUUID, which pages served over plain HTTP lack. */
export function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
