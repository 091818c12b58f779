"""Every word that an observer reads. A design may replace any of them, in any language."""

from pydantic import BaseModel, ConfigDict


class Texts(BaseModel):
    """Plain text, never markup. An empty line separates paragraphs; {trials} is their number."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    language: str = "en"
    title: str = "Which pictures look alike?"
    consent: str = (
        "This study is about how alike pictures look to people. You will make {trials} quick "
        "choices between two pictures, at your own pace.\n\n"
        "We record your participant id, each choice and its time, the size and resolution of "
        "this window, and whether you leave it. We do not record your name or IP address. "
        "A cookie lets you carry on where you stopped.\n\n"
        "Taking part is voluntary. You can stop at any time by closing this page; "
        "the choices that you have made until then are kept."
    )
    agree: str = "I agree to take part"
    decline: str = "No, thank you"
    declined_title: str = "You are not taking part"
    declined: str = "Nothing about you has been recorded. You can close this page."
    kept: str = (
        "Answers that were given earlier under this participant id are still kept, "
        "and will be analysed unless they are erased."
    )
    kept_elsewhere: str = "To have them erased, write to the researcher."
    erase: str = "Erase my answers"
    keep: str = "Keep them"
    erased: str = "Your answers and your participant id have been erased. You can close this page."
    anonymous: str = (
        "Your link has no participant id, so you would take part under an anonymous one. "
        "If you were given an id, check the link before you go on."
    )
    instructions_title: str = "What to do"
    instructions: str = (
        "You will see one picture at the top and two below it. "
        "Choose the lower picture that looks more like the one at the top.\n\n"
        "No answer is right or wrong, and there is no time limit. "
        "If you are unsure, go by your first impression."
    )
    how_to_answer: str = "Click or tap the picture, or press the ← or → key."
    how_to_answer_by_buttons: str = (
        "Press the left or right mouse button, or the ← or → key. On a touch screen, "
        "tap the picture."
    )
    start: str = "Start"
    practice: str = "Practice"
    question: str = "Which looks more like the top picture?"
    practised_title: str = "That was the practice"
    practised: str = "The {trials} choices of the study begin now."
    pause_title: str = "Time for a break"
    pause: str = "Rest your eyes for a moment. Your answers so far are saved."
    resumed_title: str = "Welcome back"
    resumed: str = "Your answers so far are saved, and you carry on where you stopped."
    carry_on: str = "Continue"
    offline: str = "No connection. Your answers are safe, and this page keeps trying."
    unsaved: str = (
        "The server cannot save just now. Your answers are safe, and this page keeps trying."
    )
    broken_title: str = "The study cannot go on"
    broken: str = (
        "One of its pictures is missing or damaged. Your answers so far are saved. "
        "Please tell the researcher, and reload this page when it has been repaired."
    )
    bad_id: str = (
        "The participant id in your link cannot be used. Ask the researcher for a new link."
    )
    refused_title: str = "This browser cannot continue"
    refused: str = (
        "This participant id was started in another browser or has been withdrawn, or this "
        "browser has not kept the study's cookie.\n\n"
        "Go back to the browser that you started in, or ask the researcher to reset your id."
    )
    thanks_title: str = "Thank you"
    thanks: str = "You have finished, and all your answers are saved."
    code: str = "Your completion code"
    leave: str = "Return to the recruiting site"
    next_observer: str = "Start again for another person"
    top_picture: str = "The picture to match"
    left_picture: str = "Left picture"
    right_picture: str = "Right picture"


ODD_ONE_OUT_TEXTS = {
    "title": "Which picture is the odd one out?",
    "consent": Texts().consent.replace("between two pictures", "among three pictures"),
    "instructions": (
        "You will see three pictures. Choose the one that looks least like the other two.\n\n"
        + Texts().instructions.split("\n\n")[1]
    ),
    "how_to_answer": "Click or tap the picture, or press the ↑, ← or → key.",
    "question": "Which is the odd one out?",
    "top_picture": "Top picture",
}
"""The defaults that differ in that task."""
