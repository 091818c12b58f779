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
    refused_title: str = "This browser cannot continue"
    refused: str = (
        "This participant id was started in another browser, or this browser has not kept "
        "the study's cookie.\n\n"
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
