export * from "../pictures/viewer.js";
