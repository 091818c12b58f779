export * from "../pictures/preview.js";
